"""A campaign's totals and prices as text, for people to read. No record's values are shown."""

from html import escape

from askwise.campaign.status import Status
from askwise.text import counted, money

_ROUNDS_SHOWN = 10


def as_line(target: str, status: Status) -> str:
    return f"<Campaign for {target!r}: {', '.join(_facts(status))}>"


def as_html(target: str, status: Status) -> str:
    page = f"<p><b>Campaign for {escape(target)}</b><br>{escape(', '.join(_facts(status)))}</p>"
    if not status.rounds:
        return page
    rows = [_row("th", "round", "strategy", "planned", "answered", "pending", "spent")]
    rows += [
        _row("td", r.number, r.strategy, r.planned, r.answered, r.pending, money(r.spent))
        for r in status.rounds[-_ROUNDS_SHOWN:]
    ]
    return f"{page}<table>{''.join(rows)}</table>"


def price(amount: float) -> str:
    """A column's price, which may be a fraction of a cent. Blank if it has none of its own."""
    return money(round(amount, 4)) if amount else ""


def _facts(status: Status) -> list[str]:
    budget = "" if status.budget is None else f" of {money(status.budget)}"
    return [
        counted(status.rows, "row"),
        f"{status.complete:,} complete",
        f"{sum(r.pending for r in status.rounds):,} pending",
        counted(len(status.rounds), "round"),
        f"{money(status.spent)}{budget} spent",
    ]


def _row(tag: str, *cells: object) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"
