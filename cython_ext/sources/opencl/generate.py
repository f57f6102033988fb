"""Write the declarations of every function in OpenCL's dispatch table.

    python cython_ext/sources/opencl/generate.py OpenCL-Headers/CL

The argument is the CL folder of https://github.com/KhronosGroup/OpenCL-Headers, 3.1 or later.
OpenCL's types become plain C ones, so that nothing we write needs those headers.
"""

import argparse
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[3]
NOTICE = "Written by cython_ext/sources/opencl/generate.py from the Khronos headers. Do not edit."

PLAIN = {
    "void": "void",
    "char": "char",
    "unsigned char": "uint8_t",
    "size_t": "size_t",
    "intptr_t": "int64_t",
    "int": "int32_t",
    "unsigned int": "uint32_t",
    "cl_int": "int32_t",
    "cl_uint": "uint32_t",
    "cl_ulong": "uint64_t",
    "UINT": "uint32_t",  # Windows', in the Direct3D functions
}


class Function(NamedTuple):
    name: str
    result: str
    parameters: list[tuple[str, str]]  # type, name


class Headers:
    def __init__(self, folder: Path) -> None:
        text = "\n".join(path.read_text() for path in sorted(folder.glob("*.h")))
        self.text = re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.S)
        self.aliases = {
            name: meaning
            for meaning, name in re.findall(r"typedef\s+([\w\s]+?[\s*]+)(\w+)\s*;", self.text)
        }

    def table(self) -> list[Function]:
        body = re.findall(r"struct _cl_icd_dispatch\s*{(.*?)}\s*cl_icd_dispatch;", self.text, re.S)
        names = dict.fromkeys(re.findall(r"\*\s*(cl\w+);", body[0]))
        return [self._function(name) for name in names]

    def _function(self, name: str) -> Function:
        pattern = rf"typedef\s+([\w\s*]+?)\s*CL_API_CALL\s+{name}_t\s*\((.*?)\)[\s\w]*;"
        result, declared = re.findall(pattern, self.text, re.S)[0]
        callback = r"void\s*\(\s*CL_CALLBACK\s*\*\s*(\w+)\s*\)\s*\([^)]*\)"
        declared = re.sub(callback, r"void *\1", declared)
        declared = re.sub(r"(\w+)\s*\[\w*\]", r"*\1", declared)
        parameters = []
        for parameter in declared.split(",") if declared.strip() != "void" else []:
            ctype, parameter_name = re.findall(r"(.*?)(\w+)\s*$", parameter.strip(), re.S)[0]
            parameters.append((self._plain(ctype), parameter_name))
        return Function(name, self._plain(result), parameters)

    def _plain(self, ctype: str) -> str:
        stars, const = ctype.count("*"), "const" in ctype.split()
        base = " ".join(ctype.replace("*", " ").replace("const", " ").split())
        if base in PLAIN:
            return f"{'const ' * const}{PLAIN[base]} {'*' * stars}"
        if "*" in self.aliases.get(base, ""):  # a handle
            return f"void *{'const ' * const}{'*' * stars}"
        if base in self.aliases and "struct" not in self.aliases[base]:
            return self._plain(f"{'const ' * const}{self.aliases[base]}{'*' * stars}")
        if not stars:
            raise ValueError(f"the size of {base} is not known")
        return f"{'const ' * const}void {'*' * stars}"


def public_header(functions: list[Function]) -> str:
    ids = "".join(f"    SB_{each.name} = {id},\n" for id, each in enumerate(functions))
    structures = "".join(
        f"typedef struct {{ /* result: {each.result.strip()} */\n"
        + "".join(f"    {ctype}{name};\n" for ctype, name in each.parameters or [("char ", "none")])
        + f"}} sb_{each.name}_args;\n\n"
        for each in functions
    )
    return (
        f"/* {NOTICE}\n *\n"
        " * The ids and payloads of the domain opencl.runtime. Handles are void pointers.\n"
        " */\n#ifndef SWITCHBOARD_OPENCL_API_H\n#define SWITCHBOARD_OPENCL_API_H\n\n"
        "#include <stddef.h>\n#include <stdint.h>\n\n"
        f"enum {{\n{ids}    SB_OPENCL_FUNCTIONS = {len(functions)}\n}};\n\n{structures}#endif\n"
    )


def layer_list(functions: list[Function]) -> str:
    lines = [
        f"/* {NOTICE}\n *\n"
        " * FUNCTION(name, result type, VALUE or NOTHING, (parameters), (names), (members of *a))\n"
        " */"
    ]
    for each in functions:
        names = [name for _, name in each.parameters]
        result = "int32_t, NOTHING" if each.result == "void " else f"{each.result.strip()}, VALUE"
        parts = [
            f"({', '.join(ctype + name for ctype, name in each.parameters) or 'void'}),",
            f"({', '.join(names) or '0'}),",
            f"({', '.join(f'a->{name}' for name in names)}))",
        ]
        lines.append(f"FUNCTION({each.name}, {result},")
        for part in parts:
            lines += textwrap.wrap(part, 100, initial_indent=" " * 4, subsequent_indent=" " * 5)
    return "\n".join(lines) + "\n"


def python_table(functions: list[Function]) -> str:
    rows = "".join(
        f'    "{each.name}": (\n        "{each.result.strip()}",\n'
        + "".join(f'        "{ctype}{name}",\n' for ctype, name in each.parameters)
        + "    ),\n"
        for each in functions
    )
    return (
        f'"""{NOTICE}"""\n\n'
        "# Each function's result type, then its parameters, in the order of the loader's table.\n"
        f"# fmt: off\nFUNCTIONS: dict[str, tuple[str, ...]] = {{\n{rows}}}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("headers", type=Path)
    functions = Headers(parser.parse_args().headers).table()
    (ROOT / "switchboard/include/switchboard_opencl_api.h").write_text(public_header(functions))
    (ROOT / "cython_ext/sources/opencl/functions.h").write_text(layer_list(functions))
    (ROOT / "switchboard/sources/opencl/_functions.py").write_text(python_table(functions))


if __name__ == "__main__":
    main()
