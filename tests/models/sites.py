"""Making a model of one site, and cutting a model's sites into entries."""

import numpyro

from bayesmeta.models.graph import read_graph
from bayesmeta.models.selection import select
from bayesmeta.models.splitting import with_entries


def one_site(make):
    return lambda: numpyro.sample("x", make())


def rewritten(model, *names):
    """As a sampled question about these names has it."""
    graph = read_graph(model)
    shapes = {name: site.shape for name, site in graph.sites.items()}
    return with_entries(graph, {name: select(name, shapes) for name in names})
