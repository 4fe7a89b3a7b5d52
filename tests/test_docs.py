"""The examples in the README and the pages do what they say."""

import doctest
import re
from importlib import import_module
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.admon import admon_plugin

import derive
import numeric

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, *languages):
    tokens = MarkdownIt().use(admon_plugin).parse(page.read_text(encoding="utf-8"))
    fences = (token for token in tokens if token.type == "fence" and token.info)
    return [fence for fence in fences if fence.info.split()[0] in languages]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python", "pycon")],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_every_example_runs_and_prints_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for block in blocks(page, "python", "pycon"):
        line = block.map[0] + 1
        if block.info.startswith("python"):
            exec(compile("\n" * line + block.content, page, "exec"), namespace)  # noqa: S102
            continue
        # A blank line inside a result would end it, for doctest.
        session = re.sub(r"^\n(?=\n*(?!>>>).)", "<BLANKLINE>\n", block.content, flags=re.MULTILINE)
        test = doctest.DocTestParser().get_doctest(session, namespace, page.name, str(page), line)
        report = []
        runner.run(test, out=report.append, clear_globs=False)
        assert not report, "".join(report)
        namespace = test.globs


def test_every_catalogue_entry_is_on_a_page():
    code = "".join(block.content for page in PAGES for block in blocks(page, "derive"))
    assert set(derive.catalogue) == set(re.findall(r'catalogue\["([^"]+)"\]', code))


@pytest.mark.parametrize("package", [derive, numeric], ids=lambda package: package.__name__)
def test_every_public_name_is_in_the_reference(package):
    listed = re.findall(r"^::: (\S+)\.(\w+)$", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    documented = [getattr(import_module(module), name, None) for module, name in listed]
    public = {name: getattr(package, name) for name in package.__all__}
    assert not [name for name, value in public.items() if not any(value is d for d in documented)]
