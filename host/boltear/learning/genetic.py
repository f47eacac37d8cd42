"""The paper's genetic algorithm over bounded integers, on DEAP's operators."""

import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from deap import algorithms, base, tools

POPULATION, GENERATIONS, CROSSOVER, MUTATION = 100, 50, 0.5, 0.2

Genes = tuple[int, ...]

_GLOBAL_RANDOM = threading.Lock()


class _Fitness(base.Fitness):
    weights = (1.0,)


class _Individual(list[int]):
    def __init__(self, genes: Sequence[int], fitness: tuple[float, ...] = ()) -> None:
        super().__init__(genes)
        self.fitness = _Fitness(fitness)


def evolve(
    bounds: Sequence[tuple[int, int]],
    score: Callable[[list[Genes]], Sequence[float]],
    seed: int,
    population: int = POPULATION,
    generations: int = GENERATIONS,
) -> Iterator[list[float]]:
    """The fitnesses of the first population and of each generation. `score` takes a whole population."""
    rng = random.Random(seed)
    low, high = zip(*bounds, strict=True)
    toolbox = base.Toolbox()
    toolbox.register("clone", lambda parent: _Individual(parent, parent.fitness.values))
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutUniformInt, low=low, up=high, indpb=0.5)
    living = [_Individual([rng.randint(*bound) for bound in bounds]) for _ in range(population)]
    for generation in range(generations + 1):
        if generation:
            with _as_global(rng):
                parents = tools.selTournament(living, population - 1, tournsize=3)
                children = algorithms.varAnd(parents, toolbox, CROSSOVER, MUTATION)
            living = tools.selBest(living, 1) + children
        fitnesses = list(score([tuple(individual) for individual in living]))
        for individual, fitness in zip(living, fitnesses, strict=True):
            individual.fitness.values = (fitness,)
        yield fitnesses


@contextmanager
def _as_global(rng: random.Random) -> Iterator[None]:
    """DEAP draws from the `random` module itself, so lend it our state and give the caller's back."""
    with _GLOBAL_RANDOM:
        theirs = random.getstate()
        random.setstate(rng.getstate())
        try:
            yield
        finally:
            rng.setstate(random.getstate())
            random.setstate(theirs)
