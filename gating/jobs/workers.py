"""``--workers`` and ``--scheduler``."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from gating._base.progress import showing
from gating.errors import GatingError
from gating.jobs.options import CORES, option

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Workers:
    """Where files, groups or runs are worked on."""

    workers: Annotated[
        int | None,
        option(CORES, "--workers", "Use this many processes. By default, long work uses every core.", "N"),
    ] = None
    scheduler: Annotated[
        str | None,
        option(
            CORES, "--scheduler", "Use the Dask cluster at this address, as in tcp://HOST:8786.", "ADDRESS"
        ),
    ] = None

    def client(self) -> Any:
        """A context that gives the cluster's client, or None."""
        if self.scheduler is None:
            return nullcontext()
        try:
            from distributed import Client

            return Client(self.scheduler, timeout=10)  # type: ignore[no-untyped-call, unused-ignore]
        except ImportError:
            raise GatingError('--scheduler needs Dask. Install the "dask" extra.') from None
        except (OSError, ValueError) as error:
            raise GatingError(f"cannot reach the Dask scheduler: {error}") from None

    def each(
        self,
        job: Callable[[_Item], _Result],
        items: Iterable[_Item],
        unit: str,
        seconds: Callable[[_Item], float],
    ) -> list[_Result]:
        """The job's result for each item. A lone item stays in this process.

        Making an item may fail too. That error waits for those of the items before it, as it would in a loop.
        """
        from gating._base.arguments import whole
        from gating._base.parallel import spread

        if self.workers is not None:
            whole(self.workers, "--workers")
        made, results, failure = [], [], None
        try:
            for item in items:
                made.append(item)
        except GatingError as error:
            failure = error
        with (
            showing(True, unit, len(made)) as advance,
            self.client() if made[1:] else nullcontext() as client,
        ):
            for result in spread(job, made, self.workers, client, seconds=[*map(seconds, made)]):
                results.append(result)
                advance()
        if failure is not None:
            raise failure
        return results
