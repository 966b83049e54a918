"""What a second process can compile while the first training on a machine compiles the other kernels."""

from glassboost.kernels import prediction, search, split_plan, walks


def compile_later_kernels() -> None:
    """Compile the largest kernels that a run asks for last, so that it finds them in the cache."""
    for kernel in (
        search.search_level,
        split_plan.plan_splits,
        walks.walk_shard,
        prediction.predict,
        search.scan,  # last, since symmetric trees do without it
    ):
        _ = kernel.address
