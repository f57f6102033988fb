import asyncio

import pytest
from hook_support import answering, manager, passing, plugin, raising

from switchboard import hooks


def later(answer, hook="work"):
    async def work():
        await asyncio.sleep(0)
        if isinstance(answer, BaseException):
            raise answer
        return answer

    return plugin(work, hook)


def awaited(pm):
    return asyncio.run(pm.ahook.work(value=1))


def test_async_and_plain_implementations_run_in_order():
    assert awaited(manager(later(1), answering(2), later(None), later(3), passing())) == [3, 2, 1]


def test_a_plain_call_returns_the_coroutine():
    coroutine, plain = manager(answering(1), later(2)).hook.work(value=1)
    assert (asyncio.run(coroutine), plain) == (2, 1)


def test_firstresult_looks_at_what_was_awaited():
    pm = manager(raising(KeyError(), "pick"), later(2, "pick"), later(None, "pick"))
    assert asyncio.run(pm.ahook.pick(value=1)) == 2


def test_a_future_is_a_result_like_any_other():
    async def main():
        future = asyncio.get_running_loop().create_future()
        return await manager(answering(future)).ahook.work(value=1) == [future]

    assert asyncio.run(main())


def test_a_subset_can_be_awaited():
    pm = manager(later(0), later(1))
    assert asyncio.run(pm.subset_hook_caller("work", [pm.get_plugin("p1")]).acall(value=1)) == [0]


def test_an_async_wrapper_keeps_the_result_or_yields_another():
    async def watching():
        await asyncio.sleep(0)
        seen.append((yield))

    async def changing(value):
        result = yield
        await asyncio.sleep(0)
        yield [*result, value]
        seen.append("ended")

    seen = []
    pm = manager(later(0), plugin(watching, wrapper=True), plugin(changing, wrapper=True))
    assert (awaited(pm), seen) == ([0, 1], [[0], "ended"])


@pytest.mark.parametrize("answer", [None, "recovered"])
def test_an_async_wrapper_catches_an_exception(answer):
    async def catching():
        try:
            yield
        except KeyError:
            if answer:
                yield answer

    assert awaited(manager(later(KeyError()), plugin(catching, wrapper=True))) == answer


def test_an_old_style_async_wrapper():
    async def forcing():
        outcome = yield
        await asyncio.sleep(0)
        outcome.force_result(repr(outcome.exception))

    async def failing():
        yield
        raise IndexError

    assert awaited(manager(later(KeyError()), plugin(forcing, hookwrapper=True))) == "KeyError()"
    with pytest.warns(hooks.PluggyTeardownRaisedWarning), pytest.raises(IndexError):
        awaited(manager(plugin(failing, hookwrapper=True)))


@pytest.mark.parametrize(
    ("style", "yields", "message"),
    [("wrapper", 0, "did not yield"), ("wrapper", 3, "third"), ("hookwrapper", 2, "second")],
)
def test_an_async_wrapper_that_yields_too_little_or_too_often(style, yields, message):
    async def wrapper():
        try:
            for _ in range(yields):
                yield
        finally:
            closed.append(True)

    async def main():
        with pytest.raises(RuntimeError, match=f"'p0' .*{message}"):
            await manager(plugin(wrapper, **{style: True})).ahook.work(value=1)
        assert closed

    closed = []
    asyncio.run(main())


def test_a_plain_call_refuses_an_async_wrapper_before_anything_runs():
    async def wrapper():
        yield

    pm = manager(plugin(wrapper, wrapper=True), raising(KeyError()))
    with pytest.raises(hooks.HookCallError, match=r"'p0'.*await pm\.ahook\.work"):
        pm.hook.work(value=1)


@pytest.mark.parametrize("stop", [StopIteration(), StopAsyncIteration()], ids=repr)
def test_wrappers_see_a_stop_as_it_was_raised(stop):
    async def inner():
        yield

    def outer():
        try:
            yield
        except type(stop) as error:
            return error

    pm = manager(raising(stop), plugin(inner, wrapper=True), plugin(outer, wrapper=True))
    assert awaited(pm) is stop


def test_cancelling_unwinds_wrappers_monitors_and_the_span_even_when_isolated(board):
    async def hang():
        asyncio.current_task().cancel()
        await asyncio.sleep(60)

    async def wrapper():
        try:
            yield
        finally:
            await asyncio.sleep(0)
            seen.append("wrapper")

    seen = []
    pm = manager(plugin(hang), plugin(wrapper, wrapper=True), board=board, isolate=True)
    pm.add_hookcall_monitoring(lambda *_: None, lambda *_: seen.append("monitor"))
    board.register("hooks.app", "work", lambda event: seen.append(type(event.error).__name__))
    with pytest.raises(asyncio.CancelledError):
        awaited(pm)
    assert seen == ["NoneType", "wrapper", "monitor", "CancelledError"]


def test_interleaved_calls_each_get_their_own_span(board):
    async def work(value):
        for _ in range(3 - value):
            await asyncio.sleep(0)
        return value

    async def main():
        return await asyncio.gather(*(pm.ahook.work(value=value) for value in range(3)))

    pm, seen = manager(plugin(work), board=board), []
    board.register("hooks.app", "work", lambda e: seen.append((e.data["value"], e.result)))
    assert asyncio.run(main()) == [[0], [1], [2]]
    assert seen == [(0, None), (1, None), (2, None), (2, [2]), (1, [1]), (0, [0])]
