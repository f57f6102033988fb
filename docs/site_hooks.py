"""These hooks turn the repository's pages into the manual's site, for mkdocs.yml.

The site mirrors the repository, so that one relative link works in both.
"""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
INDEX = "docs/README.md"
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")
# Users are handed these, so their constructors are private.
HANDED_OUT = {"Domain", "HookCaller", "Process", "Registration", "Run", "Subscriber"}
COMMANDS = "<!-- Each command's --help is put here as the site is built. -->"


def _linked_from(page: str, text: str) -> list[str]:
    return [os.path.normpath(Path(page).parent / target) for target in LINK.findall(text)]


def on_config(config: MkDocsConfig) -> None:
    """Make the menu from the manual's first page, with a tab for each of its sections."""
    config.nav = [{"Home": "README.md"}, {"Contents": INDEX}]
    for section in (ROOT / INDEX).read_text().split("\n## ")[1:]:
        title, _, text = section.partition("\n")
        config.nav.append({title: list(dict.fromkeys(_linked_from(INDEX, text)))})


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Return the theme's files, the pages, and every file that a page links to."""
    found = [each for each in files if each.src_dir != config.docs_dir]
    pages = [str(path.relative_to(ROOT)) for path in sorted(ROOT.glob("docs/**/*.md"))]
    pages += ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"]
    paths = dict.fromkeys([*pages, *config.extra_css])
    for page in pages:
        paths |= dict.fromkeys(_linked_from(page, (ROOT / page).read_text()))
    for path in paths:
        if (ROOT / path).is_file():
            found.append(File(path, str(ROOT), config.site_dir, config.use_directory_urls))
    return Files(found)


def _help(*command: str) -> str:
    arguments = [sys.executable, "-m", "switchboard", *command, "--help"]
    return subprocess.check_output(arguments, text=True)


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if COMMANDS in markdown:
        names = re.findall(r"^    (\w+)", _help(), re.M)
        sections = [f"## `{name}`\n\n```text\n{_help(name)}```\n" for name in names]
        markdown = markdown.replace(COMMANDS, "\n".join(sections))
    # GitHub needs a bar escaped in a table's code, where Python-Markdown would show the backslash.
    return markdown.replace(r"\|", "|")


class RuntimeDocstrings(griffe.Extension):
    """This adds the docstrings that only `help` finds: those of Cython and of `__slots__`."""

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        is_stub = str(cls.filepath).endswith(".pyi")
        if not is_stub and "__slots__" not in cls.members:
            return
        try:
            runtime = resolve_name(cls.path)
        except (ImportError, AttributeError):  # only a type checker knows it
            return
        slots = vars(runtime).get("__slots__")
        for name in slots if isinstance(slots, dict) else ():
            if name not in cls.members:
                cls.set_member(name, griffe.Attribute(name, lineno=cls.lineno))
        members = {each: vars(runtime).get(name) for name, each in cls.members.items()}
        for node, value in {cls: runtime, **members}.items():
            is_compiled_or_slot = is_stub or inspect.ismemberdescriptor(value)
            if is_compiled_or_slot and value is not None and (text := inspect.getdoc(value)):
                node.docstring = griffe.Docstring(text, parent=node)


class Presentation(griffe.Extension):
    """This adapts what is written for `help` to the page."""

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        if cls.name in HANDED_OUT and "__init__" in cls.members:
            cls.del_member("__init__")

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        """Show examples as code, and keep together the names that share one description."""
        if obj.docstring:
            text = re.sub(r"(?m)^>>> .*(?:\n.+)*", r"```pycon\n\g<0>\n```", obj.docstring.value)
            obj.docstring.value = re.sub(
                r"(?m)(?<=^    )\w+(, \w+)+:", lambda names: names[0].replace(" ", "\xa0"), text
            )
