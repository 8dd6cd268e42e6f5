"""A graph as a Mermaid flowchart."""

from engine.graph.model import Graph
from engine.graph.spec import ONLY_OUTPUT


def mermaid(graph: Graph) -> str:
    ids = {name: f"n{number}" for number, name in enumerate(graph.nodes)}
    lines, grouped = ["flowchart LR"], len(graph.processes) > 1
    for number, process in enumerate(graph.processes):
        boxes = [f'  {ids[v.name]}["{_text(v.name)}<br/><i>{_text(v.type)}</i>"]' for v in graph.within(process)]
        if grouped:
            boxes = [f'  subgraph p{number}["{_text(process)}"]', *(f"  {box}" for box in boxes), "  end"]
        lines += boxes
    for edge in graph.edges:
        words = [word for word in (edge.port, edge.take) if word not in (ONLY_OUTPUT, "aligned")]
        label = f'|"{_text(", ".join(words))}"|' if words else ""
        lines.append(
            f"  {ids[edge.producer]} {'-->' if edge.take == 'aligned' else '-.->'}{label} {ids[edge.consumer]}"
        )
    return "\n".join(lines)


def _text(text: str) -> str:
    return "".join(letter if letter.isalnum() or letter in " _-.,/:" else f"#{ord(letter)};" for letter in text)
