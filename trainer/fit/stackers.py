"""Stackers: fitted by scikit-learn, then stored as plain arrays."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from ad_viewer.imaging.scan import Array
from ad_viewer.models.fusion import Layer, Rule, Tree, stacker_input


def fit_stacker(kind: str, members: Array, labels: Array, weights: Array) -> Any:
    """Small and strongly regularised: there is one row a scan, and few scans."""
    model = {
        "logistic": LogisticRegression(max_iter=500),
        "mlp": MLPClassifier((8,), solver="lbfgs", alpha=3.0, max_iter=200, random_state=0),
        "forest": RandomForestClassifier(60, max_depth=4, min_samples_leaf=5, random_state=0),
        "boosting": GradientBoostingClassifier(
            n_estimators=40, learning_rate=0.05, max_depth=2, min_samples_leaf=5, random_state=0
        ),
    }[kind]
    if kind == "logistic":
        weights = weights / 5  # five times the default penalty, whose own name differs by version
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(stacker_input(members), labels, sample_weight=weights)


def as_rule(model: Any) -> Rule:
    classes = len(model.classes_)
    # For two classes scikit-learn keeps one score, that of the second against the first.
    spread = np.eye(classes)[1:] if classes == 2 else np.eye(classes)
    if isinstance(model, RandomForestClassifier):
        return Rule(
            kind="forest", trees=tuple(_tree(t, np.eye(classes)) for t in model.estimators_)
        )
    if isinstance(model, GradientBoostingClassifier):
        prior = np.log(model.init_.class_prior_).tolist()
        start = Tree(feature=[0], threshold=[0], left=[-1], right=[-1], value=[prior])
        steps = [
            _tree(tree, model.learning_rate * spread[column : column + 1])
            for stage in model.estimators_
            for column, tree in enumerate(stage)
        ]
        return Rule(kind="boosting", trees=(start, *steps))
    if isinstance(model, MLPClassifier):
        layers = list(zip(model.coefs_, model.intercepts_, strict=True))
    else:
        layers = [(model.coef_.T, model.intercept_)]
    layers[-1] = (layers[-1][0] @ spread, layers[-1][1] @ spread)
    return Rule(
        kind="network", layers=tuple(Layer(weight=w.tolist(), bias=b.tolist()) for w, b in layers)
    )


def _tree(estimator: Any, to_classes: Array) -> Tree:
    tree = estimator.tree_
    return Tree(
        feature=tree.feature.tolist(),
        threshold=tree.threshold.tolist(),
        left=tree.children_left.tolist(),
        right=tree.children_right.tolist(),
        value=(tree.value[:, 0] @ to_classes).round(8).tolist(),
    )
