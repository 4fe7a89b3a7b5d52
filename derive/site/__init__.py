"""A Python-Markdown extension that derives, checks and typesets while a site is built.

Enable it in ``mkdocs.yml`` with ``markdown_extensions: [derive.site]``.
"""

from derive.site.extension import DeriveExtension
from derive.site.place import PageError

__all__ = ["DeriveExtension", "PageError", "makeExtension"]

makeExtension = DeriveExtension
