"""This module runs a hook's plan under `await`.

Outcomes travel as `Result`s, since a coroutine cannot let a StopIteration out as it is.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator, Coroutine
from typing import Any

from .._native.hosts.hooks import wrappers
from .._native.hosts.hooks.plan import Plan
from .._native.hosts.hooks.step import Step
from .._native.hosts.hooks.wrappers import Result
from ._monitors import MonitoredCall


async def call(plan: Plan, kwargs: dict[str, object]) -> Any:
    with plan.callback.span(kwargs.copy()) as span:
        outcome = await (_run if plan.monitor is None else _run_monitored)(plan, kwargs)
        span.result = result = outcome.get_result()
    return result


async def _run_monitored(plan: Plan, kwargs: dict[str, object]) -> Result[Any]:
    monitored = MonitoredCall(plan.monitor, plan, kwargs)
    try:
        outcome = await _run(monitored.begin(), kwargs)
    except BaseException as error:
        outcome = Result(None, error)
    return monitored.end(outcome)


async def _run(plan: Plan, kwargs: dict[str, object]) -> Result[Any]:
    started = []
    results = []
    result: Any = None
    error: BaseException | None = None
    try:
        for step in plan.wrappers + plan.steps:
            bound = step.bind(kwargs)
            try:
                with step.span() as span:
                    value = bound()
                    if step.impl._wraps:
                        await _start(step, value)
                        started.append((step, value))
                        continue
                    if isinstance(value, Coroutine):
                        value = await value
                    span.result = value
            except BaseException as failure:
                if (error := step.blame(failure, None)) is not None:
                    break
                continue
            if value is not None:
                results.append(value)
                if plan.firstresult:
                    break
    except BaseException as failure:
        error = failure
    if error is None:
        result = next(iter(results), None) if plan.firstresult else results

    for step, generator in reversed(started):
        try:
            with step.span() as span:
                if isinstance(generator, AsyncGenerator):
                    result = (await _finish(step, generator, Result(result, error))).get_result()
                else:
                    result = wrappers.finish(step, generator, result, error)
                span.result = result
            error = None
        except BaseException as failure:
            if (error := step.blame(failure, error)) is not None:
                result = None
    return Result(result, error)


async def _start(step: Step, generator: object) -> None:
    if not isinstance(generator, AsyncGenerator):
        wrappers.start(step, generator)
        return
    try:
        await anext(generator)
    except StopAsyncIteration:
        raise wrappers.misbehaved(step, "did not yield") from None


async def _finish(
    step: Step, generator: AsyncGenerator[Any, Any], outcome: Result[Any]
) -> Result[Any]:
    """Resume an async wrapper, which yields its result because it cannot return one."""
    try:
        if step.old_style:
            answer = await generator.asend(outcome)
        elif outcome.exception is None:
            answer = await generator.asend(outcome.get_result())
        else:
            answer = await generator.athrow(outcome.exception)
    except StopAsyncIteration:
        return outcome if step.old_style or outcome.exception is None else Result(None, None)
    except BaseException as error:
        if step.old_style:
            wrappers.warn_of_teardown(step, error)
        raise
    if not step.old_style:
        try:
            await anext(generator)
        except StopAsyncIteration:
            return Result(answer, None)
    await generator.aclose()
    raise wrappers.misbehaved(step, "has second yield" if step.old_style else "has a third yield")
