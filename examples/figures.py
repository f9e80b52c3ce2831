"""Draws the figures of the README and docs/theory.md: python examples/figures.py FOLDER"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pyarrow.csv
from matplotlib.figure import Figure

import logitry as lg

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#555555"


def heights():
    """Two densities, and the posterior that Bayes' rule makes of them."""
    groups = {"woman": lg.Gaussian(162, 6**2), "man": lg.Gaussian(175, 7**2)}
    grid = np.linspace(140, 200, 300)
    figure = Figure((7, 4.6), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    for seed, (name, colour) in enumerate([("woman", ORANGE), ("man", BLUE)]):
        people = groups[name].sample(1000, random_state=seed)
        top.hist(people, np.arange(140, 201, 2), density=True, color=colour, alpha=0.25)
        top.plot(grid, groups[name].pdf(grid), color=colour, label=f"p(height | {name})")
    model = lg.bayes_classifier(groups)
    chance = model.predict_proba([[170]])[0, 0]
    bottom.plot(grid, model.predict_proba(grid[:, None])[:, 0], color=BLUE)
    bottom.plot(170, chance, "o", color=GREY)
    bottom.annotate(f"170 cm: {chance:.2f}", (170, chance), (10, -8), textcoords="offset points")
    top.axvline(170, color=GREY, linestyle=":")
    top.set(ylabel="density")
    top.legend(frameon=False)
    bottom.set(xlabel="height (cm)", ylabel="P(man | height)")
    return figure


def boundaries():
    """Where each model's probability is one half."""
    shared = [[1, 0.5], [0.5, 1]]
    cases = {
        "Equal covariances": (shared, 500),
        "Unequal covariances and priors": ([[0.3, 0], [0, 3.5]], 150),
    }
    models = {
        "LDA": (lg.LinearDiscriminantAnalysis(), "black", "solid"),
        "QDA": (lg.QuadraticDiscriminantAnalysis(), GREEN, "solid"),
        "logistic": (lg.LogisticRegression(), "#cc79a7", "dashed"),
    }
    grid = np.meshgrid(np.linspace(-4, 6, 150), np.linspace(-4.5, 4, 150))
    points = np.column_stack([side.ravel() for side in grid])
    figure = Figure((8, 3.9), layout="constrained")
    for axes, title in zip(figure.subplots(1, 2, sharey=True), cases, strict=True):
        covariance, size = cases[title]
        first = lg.Gaussian([0, 0], shared).sample(1000 - size, random_state=1)
        second = lg.Gaussian([2, -0.8], covariance).sample(size, random_state=2)
        X, y = np.vstack([first, second]), np.arange(1000) >= len(first)
        axes.scatter(*X.T, s=7, c=np.where(y, ORANGE, BLUE), alpha=0.45, linewidths=0)
        for name, (model, colour, style) in models.items():
            logits = model.fit(X, y).decision_function(points).reshape(grid[0].shape)
            axes.contour(*grid, logits, [0], colors=colour, linestyles=style)
            axes.plot([], color=colour, linestyle=style, label=name)
        axes.set(title=title, xlim=(-4, 6), ylim=(-4.5, 4), xlabel="$x_1$")
    figure.axes[0].set(ylabel="$x_2$")
    figure.axes[0].legend(loc="upper left")
    return figure


def descent():
    """The same descent on three scalings of the same two columns."""
    rng = np.random.default_rng(0)
    z = rng.normal(size=(400, 2))
    raw = (z + 3) * [1, 5]
    y = rng.logistic(size=400) < raw @ [1.0, -0.3]
    scalings = {
        "Raw": raw,
        "Min-max": lg.MinMaxScaler().fit_transform(raw),
        "Z-scored": lg.StandardScaler().fit_transform(raw),
    }
    figure = Figure((9, 3.3), layout="constrained")
    for axes, (name, X) in zip(figure.subplots(1, 3), scalings.items(), strict=True):
        _draw_descent(axes, name, X, y)
    figure.axes[0].set(ylabel="$w_2$")
    return figure


def _draw_descent(axes, name, X, y):
    best = lg.LogisticRegression().fit(X, y)
    # Each panel takes 95% of the longest step that is stable everywhere.
    design = np.column_stack([np.ones(len(X)), X])
    rate = 0.95 * 8 / np.linalg.eigvalsh(design.T @ design / len(X))[-1]
    model = lg.LogisticRegression(standardize=False, solver=lg.GradientDescent(rate, steps=1000))
    with warnings.catch_warnings(action="ignore", category=lg.ConvergenceWarning):
        history = model.fit(X, y).history_
    steps = np.count_nonzero(history.loss > lg.metrics.log_loss(y, best.predict_proba(X)) + 1e-3)

    goal = best.coef_[0]
    reach = 0.9 * np.abs(goal).max()
    grid = np.meshgrid(*(np.linspace(end / 2 - reach, end / 2 + reach, 60) for end in goal))
    logits = np.stack(grid, axis=-1) @ X.T + best.intercept_
    losses = np.logaddexp(0, np.where(y, -logits, logits)).mean(axis=-1)
    levels = np.quantile(losses, np.linspace(0.1, 0.95, 9) ** 2)
    axes.contour(*grid, losses, levels, colors=GREY, linewidths=0.5)
    axes.plot(*history.coef[: steps + 1, 0, 1:].T, ".-", color=ORANGE, markersize=4, linewidth=1)
    axes.plot(*goal, "*", color=BLUE, markersize=12)
    axes.set(title=f"{name}: {steps} steps", xlabel="$w_1$", aspect="equal")


def losses():
    """Two losses for a row whose label is 1, and how hard each pulls on its logit."""
    logit = np.linspace(-7, 7, 300)
    p = 1 / (1 + np.exp(-logit))
    figure = Figure((8, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.plot(logit, -np.log(p), color=BLUE, label="cross-entropy")
    left.plot(logit, (1 - p) ** 2, color=ORANGE, label="squared error")
    right.plot(logit, 1 - p, color=BLUE)
    right.plot(logit, 2 * p * (1 - p) ** 2, color=ORANGE)
    left.set(title="Loss when the label is 1", xlabel="logit (left of 0 is wrong)", ylim=(-0.1, 4))
    right.set(title="Size of its gradient", xlabel="logit")
    left.legend(frameon=False)
    return figure


def report():
    """Three of the report's plots, for a model of the penguins' sex, on birds that it never saw."""
    birds = pyarrow.csv.read_csv(
        Path(__file__).with_name("penguins.csv"),
        convert_options=pyarrow.csv.ConvertOptions(strings_can_be_null=True),
    )
    train, test = (birds.take(np.flatnonzero(np.arange(len(birds)) // 2 % 2 == k)) for k in (0, 1))
    formula = "sex ~ body_mass_g + bill_depth_mm + bill_length_mm + flipper_length_mm"
    figure = Figure((11.5, 3), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model = lg.LogisticRegression(formula=formula, missing="drop").fit(train)
        model.summary(train)
        lg.plots.roc(model, test, ax=left).set_title("ROC")
        lg.plots.calibration(model, test, ax=middle).set_title("Calibration")
        lg.plots.odds_ratios(model, train, ax=right).set_title("Odds of male")
    return figure


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for draw in (heights, boundaries, descent, losses, report):
        figure = draw()
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(folder / f"{draw.__name__}.png", dpi=90)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "figures"))
