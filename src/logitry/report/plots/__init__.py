"""Each figure, drawn on the axes given. `logitry.plots` is their public face."""
