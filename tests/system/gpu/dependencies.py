"""What the GPU run needs, taken from the caller's environment or else from wheels, without pip.

As a script it prints the requirements, for `make gpu-wheels`.
"""

import configparser
import sys
import zipfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def requirements():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    own, extra = setup["options"]["install_requires"], setup["options.extras_require"]["gpu"]
    return [line for line in f"{own}\n{extra}".splitlines() if line]


def supply(wanted, wheels, site):
    """Unpacks into `site` what this Python lacks, or has too old. Gives what is still missing."""
    sys.path += map(str, wheels.glob("packaging-*.whl"))  # Python imports from a zip file
    try:
        from packaging.requirements import Requirement
        from packaging.tags import sys_tags
        from packaging.utils import canonicalize_name, parse_wheel_filename
    except ImportError:
        return ["packaging"]
    ranks = {tag: rank for rank, tag in enumerate(sys_tags())}
    usable = sorted(
        (min(ranks[tag] for tag in tags & ranks.keys()), name, version, path)
        for path in wheels.glob("*.whl")
        for name, version, _, tags in [parse_wheel_filename(path.name)]
        if tags & ranks.keys()
    )

    def installed(need):
        found = next(metadata.distributions(name=need.name, path=[str(site), *own_path]), None)
        return found if found and need.specifier.contains(found.version, True) else None

    own_path = [entry for entry in sys.path if not entry.endswith(".whl")]
    missing, pending, seen = [], list(wanted), set()
    while pending:
        need = Requirement(pending.pop())
        if str(need) in seen or (need.marker and not need.marker.evaluate({"extra": ""})):
            continue
        seen.add(str(need))
        fitting = [
            path
            for _, name, version, path in usable
            if name == canonicalize_name(need.name) and version in need.specifier
        ]
        if fitting and not installed(need):
            with zipfile.ZipFile(fitting[0]) as wheel:
                wheel.extractall(site)
            metadata.MetadataPathFinder().invalidate_caches()
        if found := installed(need):
            pending += found.requires or []
        else:
            missing.append(str(need))
    return missing


if __name__ == "__main__":
    print(*requirements(), sep="\n")
