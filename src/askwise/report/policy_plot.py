"""The plot of a policy's replay."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from askwise.report.plots import BLUE, GREEN, GREY, ORANGE, RED
from askwise.serving.decisions import Evaluation

_MARKS = {
    "no tests": ("s", RED),
    "all tests": ("D", GREEN),
    "best fixed panel": ("^", ORANGE),
    "policy": ("o", BLUE),
}


def plot_policy(evaluation: Evaluation, ax: Axes | None = None) -> Axes:
    """The cost of errors against the spending on tests. Points below the dashed line cost less.

    Args:
        evaluation: From `Policy.evaluate`.
        ax: The axes to draw on; by default those of a new figure.

    Example:
        >>> from askwise import GapClassifier
        >>> from askwise.serving import Policy
        >>> table = [{"age": 30 + row % 7, "marker": row % 20} for row in range(200)]
        >>> y = [record["marker"] > 9 for record in table]
        >>> policy = Policy(GapClassifier().fit(table, y), {"marker": 15}, {True: 400, False: 100})
        >>> plot_policy(policy.evaluate(table, y)).get_xlabel()
        'spent on tests, per record'
    """
    if ax is None:
        ax = Figure(figsize=(6.4, 4), layout="constrained").add_subplot()
    curve, bills = evaluation.curve, evaluation.bills
    spent, errors = [bill.tests for bill in curve], [bill.errors for bill in curve]
    ax.plot(spent, errors, color=BLUE, label="the policy, ordering less or more readily")
    for size, (name, (marker, colour)) in zip((9, 8, 8, 6), _MARKS.items(), strict=True):
        bill = bills[name]
        label = f"{name}: {evaluation.money(bill.total)} in all"
        ax.plot(bill.tests, bill.errors, marker, color=colour, ms=size, label=label, clip_on=False)
    right, top = ax.get_xlim()[1], ax.get_ylim()[1]
    total = bills["policy"].total
    ax.plot([0, total], [total, 0], "--", color=GREY, lw=0.8, label="the same total as the policy")
    ax.set(xlim=(0, right), ylim=(0, top))
    ax.set(xlabel="spent on tests, per record", ylabel="cost of errors, per record")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    return ax
