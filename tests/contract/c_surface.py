"""This lists the public headers' layouts, types and constants, as one fact to a line.

pycparser finds the declarations, and the compiler gives the numbers.
"""

import re
import subprocess
import tempfile
from pathlib import Path

from pycparser import CParser, c_ast
from pycparser.c_generator import CGenerator

import switchboard

# The headers let these grow at the end. Programs rely on the size of all the others.
GROWING = re.compile(
    r"sb_(tool|api|event|stats|options|\w+_resource|cupti_data|nvtx_data|libtorch_\w+)"
    r"|sbo_(api|scope|library)"
)
COUNTS = {"SB_OPENCL_FUNCTIONS"}
STANDARD_TYPES = ["size_t", "intptr_t", "uintptr_t", "va_list"]
STANDARD_TYPES += [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def declarations(headers):
    """Parse them without the system's headers, which pycparser cannot read."""
    text = "".join(f"typedef int {name};\n" for name in STANDARD_TYPES)
    text += "".join(re.sub(r"#include .*", "", header.read_text()) for header in headers)
    plain = ["cc", "-E", "-P", "-D__asm__(x)=", "-D__attribute__(x)=", "-"]
    source = subprocess.check_output(plain, input=text, text=True)
    return CParser().parse(source).ext[len(STANDARD_TYPES) :]


def walk(node):
    yield node
    for child in node:
        yield from walk(child)


def spelled(kind):
    """Spell a type, without the names of its parameters."""
    for node in walk(kind):
        if isinstance(node, c_ast.TypeDecl):
            node.declname = None
    return " ".join(CGenerator().visit(c_ast.Typename(None, [], None, kind)).split())


def field_probes(name, fields, prefix=""):
    for field in fields:
        inner = getattr(getattr(field.type, "type", None), "decls", None)
        if field.name is None:
            yield from field_probes(name, field.type.decls, prefix)
        elif field.name == "reserved":
            continue  # New fields take its place.
        elif inner:
            yield from field_probes(name, inner, f"{prefix}{field.name}.")
        else:
            path = prefix + field.name
            yield f"{name}.{path} is {spelled(field.type)} at ", f"offsetof({name}, {path})"


def probes(headers):
    """Yield the start of each fact, and the C expression that ends it, if any."""
    for header in headers:
        yield f"{header.name} exists", None
        for name, rest in re.findall(
            r"^#define (SBO?_\w*[^\W_])\b(\(| +\d)", header.read_text(), re.M
        ):
            yield (f"{name} is a macro", None) if rest == "(" else (f"{name} = ", name)
    for node in declarations(headers):
        if isinstance(node, c_ast.FuncDef):
            if not node.decl.name.endswith("_"):
                yield f"{node.decl.name} is {spelled(node.decl.type)}", None
            continue
        body = node.type.type if isinstance(node.type, c_ast.TypeDecl) else node.type
        name = node.name or getattr(body, "name", None)
        if isinstance(body, c_ast.Enum):
            yield from ((f"{each.name} = ", each.name) for each in body.values.enumerators)
        elif name.endswith("_"):
            continue
        elif getattr(body, "decls", None):
            yield from field_probes(name, body.decls)
            if not GROWING.fullmatch(name):
                yield f"{name} has size ", f"sizeof({name})"
        else:
            yield f"{name} is {spelled(node.type)}", None


def facts(folder=None):
    headers = sorted(Path(folder or switchboard.get_include()).glob("*.h"))
    program = ["#include <stdio.h>", *(f'#include "{header}"' for header in headers)]
    program.append("int main(void) {")
    for start, number in probes(headers):
        if number is None:
            program.append(f'puts("{start}");')
        elif number not in COUNTS:
            program.append(f'printf("{start}%lld\\n", (long long)({number}));')
    with tempfile.TemporaryDirectory() as scratch:
        compiler = ["cc", "-xc", "-", "-o", f"{scratch}/probe"]
        subprocess.run(compiler, input="\n".join([*program, "}"]), text=True, check=True)
        return subprocess.check_output([f"{scratch}/probe"], text=True).splitlines()
