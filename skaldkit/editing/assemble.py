"""A library and a script become an Edit, in four steps. Each has a file, and `rules.py` has their numbers."""

from dataclasses import replace

from skaldkit.editing.allocate import Allocation
from skaldkit.editing.directing import Directed
from skaldkit.editing.needs import Needs
from skaldkit.editing.pool import Pool
from skaldkit.editing.rank import rank_candidates
from skaldkit.editing.rank_by_style import rank_by_style
from skaldkit.editing.rank_in_context import rank_in_context
from skaldkit.editing.request import Request, called_like
from skaldkit.editing.scoring import Judge
from skaldkit.editing.search import search
from skaldkit.editing.timing import time_request
from skaldkit.editing.trim import trim
from skaldkit.footage.library import Library
from skaldkit.timeline.edit import Edit


@called_like(Request)
def assemble(request: Request) -> Edit:
    """Choose shots from a library for each sentence of a script."""
    library = Library.of(request.library)
    pool = Pool(
        library, folder=request.folder, since=request.since, until=request.until, within=request.within
    )
    judge = Judge(library, request.scorer, progress=request.progress)
    directed = Directed(pool, request)
    timing = time_request(request, directed.exact_s)
    found = (
        _searched(pool, request, judge, Needs.of(request, timing.durations_s, pool))
        if request.lines
        else Edit(())
    )
    edit = replace(directed.woven(found, timing), library=library.path, style=request.chosen_style)
    edit = replace(edit, script=request.typed, options=request.as_data(pool.contents))
    return judge.scored(edit).with_transitions(request.transition, request.transition_s)


def _searched(pool: Pool, request: Request, judge: Judge, needs: Needs) -> Edit:
    # 1. Rank: which shots suit each sentence? SKALD, CMVE and explicit candidates differ only here.
    if request.candidates is not None:
        rankings = rank_candidates(pool, request, needs)
    elif request.chosen_style:
        rankings = rank_by_style(pool, request, needs)
    else:
        rankings = rank_in_context(pool, request, needs)

    # 2. Allocate: give each sentence enough shots for its time, and none that another has.
    allocation = Allocation(pool, rankings, needs)

    # 3. Search: trade those for shots that suit as well and cut together better. CMVE alone does not.
    if request.method == "skald":
        search(allocation, judge, request)

    # 4. Trim: decide how long each shot plays, and which part of it.
    return trim(allocation, request)
