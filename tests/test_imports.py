"""Imports point one way between files, as `lint-imports` checks that they do between packages."""

from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too. `CycleError` names the circle."""
    graph = grimp.build_graph("marqab", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("marqab.storage.store") < order.index("marqab.storage.opening")
