"""A graph as a Mermaid flowchart."""

from engine.contract.spec import ONLY_OUTPUT
from engine.graph.plan import Plan


def mermaid(plan: Plan) -> str:
    ids = {name: f"n{number}" for number, name in enumerate(plan.nodes)}
    lines = ["flowchart LR"]
    grouped = len(plan.processes) > 1
    for number, process in enumerate(plan.processes):
        boxes = [f'  {ids[v.name]}["{_text(v.name)}<br/><i>{_text(v.type)}</i>"]' for v in plan.within(process)]
        if grouped:
            boxes = [f'  subgraph p{number}["{_text(process)}"]', *(f"  {box}" for box in boxes), "  end"]
        lines += boxes
    for edge in plan.edges:
        words = [word for word in (edge.port, edge.take) if word not in (ONLY_OUTPUT, "aligned")]
        words += [f"{edge.ahead:g} s ahead"] if edge.ahead else []
        label = f'|"{_text(", ".join(words))}"|' if words else ""
        arrow = "-->" if edge.drives else "-.->"
        lines.append(f"  {ids[edge.producer]} {arrow}{label} {ids[edge.consumer]}")
    return "\n".join(lines)


def _text(text: str) -> str:
    return "".join(letter if letter.isalnum() or letter in " _-.,/:" else f"#{ord(letter)};" for letter in text)
