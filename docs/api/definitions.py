"""Show a docstring's parameters, attributes and results as it writes them, in a definition list.

Griffe would split an entry such as `horizon, level` in two, repeat its text, and give both the type of the first.
"""

import re

import griffe

SECTION = re.compile(r"^(Parameters|Attributes|Returns|Yields)\n-+\n((?:.+\n?)+)", re.M)
ENTRY = re.compile(r"^(\S.*?)(?: : (.*))?$((?:\n +.*)*)", re.M)


def as_definition(entry):
    names, kind, text = entry.groups()
    term = f"`{names}` : *{kind}*" if kind else f"`{names}`"
    return f"{term}\n:   {' '.join(text.split())}\n" if text else f"{term}\n"


def as_list(section):
    return f"**{section[1]}:**\n\n{ENTRY.sub(as_definition, section[2])}"


class Definitions(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = SECTION.sub(as_list, obj.docstring.value)
