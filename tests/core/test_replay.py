"""Every proof of the catalogue is checked again in a new process, by the core alone."""

import json
import pickle
import subprocess
import sys
from graphlib import TopologicalSorter

import grimp

import derive

CHILD = """
import json, pickle, sys
import derive
with open(sys.argv[1], "rb") as file:
    claims = [repr(derive.replay(proof)) for proof in pickle.load(file)]
json.dump({"claims": claims, "modules": sorted(sys.modules)}, sys.stdout)
"""
OUTSIDE_THE_CORE = {"derive", "derive.precision"}


def test_the_catalogue_replays_with_nothing_but_the_core(tmp_path):
    proofs = [derivation.proof for derivation in derive.catalogue.values()]
    (tmp_path / "proofs").write_bytes(pickle.dumps(proofs))
    output = subprocess.check_output([sys.executable, "-c", CHILD, tmp_path / "proofs"])
    found = json.loads(output)
    assert found["claims"] == [repr(proof.statement) for proof in proofs]
    ours = {name for name in found["modules"] if name.partition(".")[0] in ("derive", "numeric")}
    assert {name for name in ours if not name.startswith("derive.core")} <= OUTSIDE_THE_CORE
    assert "sympy" not in found["modules"]


def test_the_core_has_no_import_circle():
    graph = grimp.build_graph("derive", exclude_type_checking_imports=True, cache_dir=None)
    modules = graph.find_descendants("derive.core")
    imports = {name: graph.find_modules_directly_imported_by(name) & modules for name in modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(modules)
