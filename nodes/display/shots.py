"""The overlay's layers for shots: the arc, the hoop, the score and a shot's figures."""

import numpy as np

from nodes.display import style
from nodes.display.canvas import Canvas
from nodes.display.layers import sides_of
from nodes.messages import Scoreboard, Shot, Verdict


def draw_board(canvas: Canvas, board: Scoreboard) -> None:
    if board.hoop:
        canvas.lines(sides_of(board.hoop), style.PLACE, 1.2, 0.8, chained=True)
    if board.arc is not None:
        draw_arc(canvas, board.arc, board.shot.outcome if board.shot and board.is_decided else None)
    if judged := board.made + board.missed:
        canvas.banner(f"{board.made} of {judged} made", style.OUTCOMES["made"], row=0)
    if board.shot:
        draw_figures(canvas, board.shot, board.is_decided, row=1)


def draw_arc(canvas: Canvas, points: np.ndarray, outcome: Verdict | None, width: float = 4.0) -> None:
    canvas.edged_lines(np.concatenate([points[:-1], points[1:]], axis=1), style.OUTCOMES[outcome], width)


def draw_figures(canvas: Canvas, shot: Shot, is_decided: bool, row: int) -> None:
    outcome = shot.outcome if is_decided else None
    title = f"Shot {shot.shot}" + (f": {outcome}" if outcome in ("made", "missed") else "")
    figures = (shot.angle, "{:.0f}°"), (shot.speed, "{:.1f} m/s"), (shot.distance, "from {:.1f} m")
    parts = [title, *(form.format(value) for value, form in figures if value is not None)]
    canvas.banner("   ".join(parts), style.OUTCOMES[outcome], row)
