"""Events and external ids belong to their asyncio task or greenlet."""

import asyncio
import ctypes
import functools
import inspect
import threading

import pytest
from greenlet import getcurrent, greenlet
from support import FREE_THREADED

from switchboard import ArgumentTypeError, Site, StateError, pop_external_id, push_external_id


@pytest.fixture
def lib(native):
    """Its calls release the GIL."""
    native.lib.task.restype = native.lib.external_id.restype = ctypes.c_uint64
    return native.lib


def interleave_tasks(work):
    """Run `work(0)` and `work(1)`, which are generators that yield to let the other run."""

    async def run(number):
        for _ in work(number):
            await asyncio.sleep(0)

    async def main():
        await asyncio.gather(run(0), run(1))

    asyncio.run(main())


def interleave_greenlets(work):
    def run(number):
        for _ in work(number):
            getcurrent().parent.switch()

    both = [greenlet(functools.partial(run, number)) for number in range(2)]
    while not all(each.dead for each in both):
        for each in both:
            each.switch()


INTERLEAVINGS = pytest.mark.parametrize("interleave", [interleave_tasks, interleave_greenlets])


@INTERLEAVINGS
@pytest.mark.parametrize("queued", [False, True])
def test_python_and_native_events_tell_their_task(board, query, native, lib, interleave, queued):
    seen, tasks, cell = [], [], native.find(board, "db", "query")
    board.register("db", "query", lambda event: seen.append(event.task), queued=queued, task=True)

    def deeply(depth):
        return deeply(depth - 1) if depth else native.emit(cell)

    def work(number):
        tasks.append(lib.task())
        with query.span():
            yield
            deeply(400)
            yield

    query.emit()
    interleave(work)
    native.emit(cell)
    assert board.flush() and len({0, *tasks}) == 3
    assert seen == [0, *tasks * 3, 0]


def test_a_task_is_its_outermost_coroutine(lib):
    async def ticks():
        yield lib.task()

    async def inner():
        return [lib.task(), *[task async for task in ticks()], *(lib.task() for _ in "x")]

    async def main():
        assert await inner() == [id(asyncio.current_task().get_coro())] * 3
        assert await asyncio.to_thread(lib.task) == 0

    asyncio.run(main())
    assert list(lib.task() for _ in "x") == [0]  # noqa: C400


def test_a_threads_main_greenlet_is_never_taken_for_another(board, query):
    seen = []
    board.register("db", "query", lambda event: seen.append(event.task))
    thread = threading.Thread(target=lambda: (greenlet(query.emit).switch(), query.emit()))
    thread.start()
    thread.join()
    assert seen[0] not in (0, seen[1])


def test_a_queued_handler_that_did_not_ask_is_not_told(board, query):
    seen = []
    board.register("db", "query", seen.append, queued=True)
    query.emit()
    assert board.flush() and seen[0].task is seen[0].copy().task is None


def test_a_kept_event_keeps_its_task(board, query):
    seen = []
    board.register("db", "query", seen.append)

    async def main():
        query.emit()
        return id(asyncio.current_task().get_coro())

    assert asyncio.run(main()) == seen[0].task


@INTERLEAVINGS
def test_each_task_has_its_own_external_ids(lib, interleave):
    seen = []

    def work(number):
        seen.append(lib.external_id())
        push_external_id(number + 1)
        yield
        seen.append(lib.external_id())
        yield
        seen.append(pop_external_id())
        with pytest.raises(StateError):
            pop_external_id()

    push_external_id(9)
    interleave(work)
    assert seen == [9, 9, 1, 2, 1, 2] and pop_external_id() == 9


@pytest.mark.unsanitized  # It needs addresses to be used again, which a sanitizer delays.
def test_an_id_that_a_task_left_behind_labels_no_later_one(lib):
    async def forgetful():
        seen = lib.task(), lib.external_id()
        push_external_id(5)
        return seen

    async def main():
        return [await asyncio.create_task(forgetful()) for _ in range(50)]

    tasks, ids = zip(*asyncio.run(main()), strict=True)
    assert set(ids) == {0}
    assert len(set(tasks)) < 50 or FREE_THREADED  # which may free a task too late for a reuse


def test_a_cancelled_asynchronous_generator_pops_its_own_id():
    popped = []

    async def stream(number):
        push_external_id(number)
        try:
            await asyncio.Event().wait()
        finally:
            popped.append(pop_external_id())
        yield

    async def read(number):
        async for _ in stream(number):
            pass

    async def main():
        tasks = [asyncio.create_task(read(number)) for number in (1, 2)]
        await asyncio.sleep(0)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    asyncio.run(main())
    assert popped == [1, 2]


def test_a_span_decorates_plain_and_async_functions(board, query):
    seen = []
    board.register("db", "query", lambda e: seen.append((e.site, e.data, e.result or e.error)))

    @query.span("plain")
    def factorial(number):
        """Recurses."""
        return number * factorial(number - 1) if number > 1 else 1

    @query.span("async")
    async def fail(error):
        await asyncio.sleep(0)
        seen.append("awaited")
        raise error

    assert factorial(2) == 2 and factorial.__doc__ == "Recurses."
    assert inspect.iscoroutinefunction(fail)
    with pytest.raises(KeyError) as raised:
        asyncio.run(fail(KeyError()))
    assert seen == [
        *[(Site.ENTER, "plain", None)] * 2, (Site.EXIT, "plain", 1), (Site.EXIT, "plain", 2),
        (Site.ENTER, "async", None), "awaited", (Site.EXIT, "async", raised.value),
    ]  # fmt: skip


async def coroutine(*arguments): ...


def generator(*arguments):
    yield


async def async_generator(*arguments):
    yield


@pytest.mark.parametrize("function", [generator, async_generator, int, 5])
def test_a_span_refuses_what_it_could_not_time(query, function):
    with pytest.raises(ArgumentTypeError, match="decorate"):
        query.span()(function)


def call_object(function):
    return type("Handler", (), {"__call__": function})()


FORMS = {
    "itself": lambda function: function,
    "partial": lambda function: functools.partial(function, 1),
    "object": call_object,
    "method": lambda function: call_object(function).__call__,
    "static": staticmethod,
    "partial of an object": lambda function: functools.partial(call_object(function)),
}


@pytest.mark.parametrize("function", [coroutine, generator, async_generator])
@pytest.mark.parametrize("form", FORMS)
def test_a_handler_that_would_never_run_is_refused(board, db, form, function):
    with pytest.raises(ArgumentTypeError, match="would not run it"):
        board.register(db, "query", FORMS[form](function))


@pytest.mark.handler_errors
@pytest.mark.parametrize("option", [None, "queued", "batch", "weak"])
def test_one_that_only_shows_it_when_called_has_failed(board, query, caplog, option):
    def handler(event):
        return coroutine(event)

    board.register("db", "query", handler, **({option: True} if option else {}))
    query.emit()
    assert board.flush() and board.stats().errors == 1 and "nothing will run" in caplog.text
