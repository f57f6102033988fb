"""Write the ids, names and parameters of CUPTI's callbacks, for one major version of CUDA.

    python cython_ext/sources/cuda/generate_tables.py INCLUDE_FOLDER...

The folders hold CUPTI's, the runtime's and the compiler's headers, such as those of the extra
`cuda-headers`. Names are read from the headers, and a compiled probe says what each type is:

    i4, u8, f4, ...   a number of so many bytes
    p, s              a pointer, a string
    u4[3]             a structure that we do not look into, as words
    Name, Name*       one of the table's `structures`, and a pointer to one
    >u8               an output: a pointer to one value that the call fills in
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TABLES = HERE.parents[2] / "switchboard/sources/cuda"

# The structures to look into, with their tags. They are what `device` is worked out from.
STRUCTURES = {
    "dim3": "dim3",
    "CUlaunchConfig": "CUlaunchConfig_st",
    "cudaLaunchConfig_t": "cudaLaunchConfig_st",
    "CUDA_LAUNCH_PARAMS": "CUDA_LAUNCH_PARAMS_st",
    "CUDA_MEMCPY2D": "CUDA_MEMCPY2D_st",
    "CUDA_MEMCPY3D": "CUDA_MEMCPY3D_st",
    "CUDA_MEMCPY3D_PEER": "CUDA_MEMCPY3D_PEER_st",
}
# The headers do not mark arrays, but name them in the plural. These end in s and are not arrays.
SINGULAR = re.compile(r"(?i)^(p?num|p?count|ms$)|(bytes|flags|status|address|class|seconds|ss)$")
INPUTS = {"extra", "device_arr", "kernelParams"}

PROBE = r"""
#include <all_params.h>
#include <cstdio>
#include <string>
#include <type_traits>
using namespace std;
template <class T> string named() { return ""; }
@NAMED@
template <class T> string code() {
    using Target = remove_pointer_t<T>;
    using Bare = remove_cv_t<Target>;
    if constexpr (is_enum_v<T>) {
        return "i" + to_string(sizeof(T));
    } else if constexpr (is_arithmetic_v<T>) {
        return (is_floating_point_v<T> ? "f" : is_signed_v<T> ? "i" : "u") + to_string(sizeof(T));
    } else if constexpr (!is_pointer_v<T>) {
        if (!named<T>().empty()) return named<T>();
        return "u" + to_string(alignof(T)) + "[" + to_string(sizeof(T) / alignof(T)) + "]";
    } else if constexpr (is_same_v<T, const char *>) {
        return "s";
    } else if constexpr (is_scalar_v<Bare> && is_same_v<Target, Bare> && !is_same_v<Bare, char>) {
        return ">" + (is_pointer_v<Bare> && code<Bare>() != "s" ? "p" : code<Bare>());
    } else {
        return named<Bare>().empty() || is_same_v<Bare, dim3> ? "p" : named<Bare>() + "*";
    }
}
#define SHOW(S, f) printf(#S " " #f " %s\n", code<remove_cv_t<decltype(S::f)>>().c_str());
int main() {
    printf("version - %d\n", CUPTI_API_VERSION);
@SHOWS@
}
"""


def field_names(body: str) -> list[str]:
    body = re.sub(r"\(\s*\*\s*(\w+)\s*\)\s*\([^)]*\)", r"\1", body)  # pointers to functions
    return re.findall(r"(\w+)\s*(?:\[\w*\])?\s*[;,]", body)


def declared_structures(text: str) -> dict[str, list[str]]:
    found = {
        name: field_names(body)
        for body, name in re.findall(r"typedef struct \w+\s*{([^{}]*)}\s*(\w+_params);", text)
    }
    for name, tag in STRUCTURES.items():
        # Up to the end, or to the first constructor.
        found[name] = field_names(re.findall(rf"struct[^;{{}}]*\b{tag}\s*{{([^}}(]*;)", text)[0])
    return found


def probe(compiler: list[str], fields: dict[str, list[str]]) -> dict[str, dict[str, str]]:
    named = [f'template <> string named<{name}>() {{ return "{name}"; }}' for name in STRUCTURES]
    shows = [f"SHOW({name}, {field})" for name in fields for field in fields[name]]
    source = PROBE.replace("@NAMED@", "\n".join(named)).replace("@SHOWS@", "\n".join(shows))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*compiler, "-o", f"{folder}/probe"], input=source, text=True, check=True)
        output = subprocess.check_output(f"{folder}/probe", text=True)
    types: dict[str, dict[str, str]] = {}
    for name, field, code in map(str.split, output.splitlines()):
        is_array = field.endswith("s") and not SINGULAR.search(field)
        if code.startswith(">") and (is_array or field in INPUTS or name in STRUCTURES):
            code = "p"
        types.setdefault(name, {})[field] = code
    return types


def identifiers(text: str, prefix: str) -> dict[int, str]:
    pairs = re.findall(rf"\b{prefix}(\w+)\s*=\s*(\d+)\s*,", text)
    return {int(id): name for name, id in pairs if name not in ("INVALID", "SIZE")}


def functions(text: str, kind: str, types: dict[str, dict[str, str]]) -> list[object]:
    """Return a row for each function, with its id, name, CUPTI's name and parameters.

    A runtime function's suffix, such as _v7000, is the release that added it. The newest of a
    name goes without, as it does in the runtime's header.
    """
    declared = identifiers(text, f"CUPTI_{kind}_TRACE_CBID_")
    newest = {re.sub(r"_v\d{4,}$", "", name): id for id, name in sorted(declared.items())}
    plain = {id: name for name, id in newest.items()}
    return [
        [id, plain.get(id, name), name, types.get(f"{name}_params", {})]
        for id, name in sorted(declared.items())
    ]


def generate(folders: list[Path]) -> tuple[int, str]:
    """Return CUDA's major version, and its table."""
    includes = [f"-I{folder}" for folder in (*folders, HERE / "interop")]
    compiler = ["c++", "-std=c++17", "-w", *includes, "-x", "c++", "-"]
    text = subprocess.check_output(
        [*compiler, "-E", "-P"], input="#include <all_params.h>", text=True
    )
    types = probe(compiler, declared_structures(text))
    version = int(types["version"]["-"])
    sections: dict[str, list[object]] = {
        "structures": [[name, types[name]] for name in STRUCTURES],
        "driver": functions(text, "DRIVER", types),
        "runtime": functions(text, "RUNTIME", types),
    }
    for section, prefix in (("resource", "RESOURCE"), ("sync", "SYNCHRONIZE"), ("state", "STATE")):
        names = identifiers(text, f"CUPTI_CBID_{prefix}_")
        sections[section] = [[id, name.lower()] for id, name in names.items()]
    note = f"By cython_ext/sources/cuda/generate_tables.py, from CUPTI {version}. Do not edit."
    parts = [f'"note": "{note}"']
    for section, rows in sections.items():
        parts.append(f'"{section}": [\n' + ",\n".join(map(json.dumps, rows)) + "\n]")
    return version // 10000 or 12, "{\n" + ",\n".join(parts) + "\n}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    major, table = generate(parser.parse_args().folders)
    (TABLES / f"cuda{major}.json").write_text(table)


if __name__ == "__main__":
    main()
