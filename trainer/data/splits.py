"""Every split is by subject, and stratified by class and, where it is known, by site."""

import numpy as np

from ad_viewer.imaging.scan import Array


def subject_classes(subjects: Array, labels: Array) -> tuple[Array, Array]:
    """For each scan its subject's index, and for each subject the rarest class of its scans."""
    owners = np.unique(subjects, return_inverse=True)[1]
    pairs = np.unique(np.stack([owners, labels], axis=1), axis=0)
    sizes = np.bincount(pairs[:, 1])
    classes = np.zeros(owners.max() + 1, int)
    for owner, label in pairs[np.argsort(-sizes[pairs[:, 1]], kind="stable")]:
        classes[owner] = label
    return owners, classes


def assign_folds(
    subjects: Array, labels: Array, folds: int, seed: int | list[int], sites: Array | None = None
) -> Array:
    """Each scan's fold. Subjects are shuffled within their class and site, then dealt in turn."""
    owners, classes = subject_classes(subjects, labels)
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    if sites is not None:
        site_of = sites[np.unique(owners, return_index=True)[1]]
        shuffled = shuffled[np.argsort(site_of[shuffled], kind="stable")]
    dealt = shuffled[np.argsort(classes[shuffled], kind="stable")]
    fold_of = np.empty(len(classes), int)
    fold_of[dealt] = np.arange(len(classes)) % folds
    return fold_of[owners]


def hold_out(subjects: Array, labels: Array, share: float, seed: int | list[int]) -> Array:
    """True for the scans of `share` of each class's subjects. Every class keeps two, if it can."""
    owners, classes = subject_classes(subjects, labels)
    random = np.random.default_rng(seed)
    held = np.zeros(len(classes), bool)
    for label in np.unique(classes):
        members = random.permutation(np.flatnonzero(classes == label))
        held[members[: max(0, min(round(share * len(members)), len(members) - 2))]] = True
    return held[owners]


def subject_weights(subjects: Array) -> Array:
    """A weight for each scan, such that every subject counts once."""
    _, owners, counts = np.unique(subjects, return_inverse=True, return_counts=True)
    return 1 / counts[owners]
