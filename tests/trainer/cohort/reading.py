"""What a cohort came to, in forms that are easy to compare."""


def labels(cohort):
    return {entry.name: entry.label for entry in cohort.entries}


def visits(cohort):
    """Each scan's label and age, or None if it is left out, in the order of the names."""
    found = {e.name: (e.label, e.age) for e in cohort.entries}
    left_out = [exclusion.name for exclusion in cohort.exclusions]
    assert len({*found, *left_out}) == len(found) + len(left_out)
    return [found.get(name) for name in sorted([*found, *left_out])]


def reasons(cohort):
    return " ".join(exclusion.reason for exclusion in cohort.exclusions)


def said(cohort):
    return "\n".join(f"{problem.message} {problem.remedy}" for problem in cohort.problems)
