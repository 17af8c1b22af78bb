"""A recipe for classes that are not stages of one decline."""

from trainer.recipes.schema import Recipe


def without_order(recipe: Recipe) -> Recipe:
    """A score for each class in place of one axis of severity, and no atrophy as a target."""
    members = tuple(
        member.model_copy(update={"head": "dense", "guide": None})
        if member.head == "ordinal"
        else member
        for member in recipe.members
    )
    return recipe.model_copy(update={"members": members})
