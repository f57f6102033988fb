"""Python that C has called may raise an exception that stops a program."""

import pytest


class Stop(BaseException):
    """This is no `Exception`, just as greenlet's GreenletExit is none."""


@pytest.fixture(params=[SystemExit, KeyboardInterrupt, Stop])
def stop(request, demo):
    """Give what the operator a::stop raises."""
    error = request.param()

    @demo.impl("a::stop")
    def interrupt(*_):
        raise error

    return error


def test_one_that_arrives_while_a_failure_is_worded_takes_its_place(demo, stop):
    class Slow(Exception):
        def __str__(self):
            raise stop

    @demo.impl("a::f")
    def fail():
        raise Slow

    with pytest.raises(type(stop)):
        demo["demo::call"]("a::f")


@pytest.mark.parametrize("method", ["__dlpack__", "__index__"])
def test_one_passes_out_of_a_conversion(demo, stop, method):
    value = type("Value", (), {method: lambda *_, **__: demo["a::stop"]()})()
    with pytest.raises(type(stop)):
        demo["demo::call"]("demo::echo", value)
