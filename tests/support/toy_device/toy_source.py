"""The made-up accelerator's declaration."""

from switchboard import Declaration

declaration = Declaration(
    "toy_parts:ToySource",
    catalogue=lambda: {"toy.api": {0: "toyScale"}},
    default=True,
    events=["device", "toy.api"],
    failures=["toy.api"],
    modules=["toy"],
    runtime="toy_parts:ToyRuntime",
    arrays="toy_parts:array_of",
)
