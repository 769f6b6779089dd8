"""An import-linter contract: no module imports itself through others.

Imports in functions and under TYPE_CHECKING count. The linter's own `acyclic_siblings` judges
packages as wholes, which would forbid two folders from each using a different part of the other.
"""

from graphlib import CycleError, TopologicalSorter

from importlinter import Contract, ContractCheck, fields, output


class AcyclicModules(Contract):
    packages = fields.SetField(subfield=fields.ModuleField())

    def check(self, graph, verbose):
        roots = {package.name for package in self.packages}
        modules = roots.union(*map(graph.find_descendants, roots))
        imports = {one: graph.find_modules_directly_imported_by(one) for one in sorted(modules)}
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            return ContractCheck(kept=False, metadata={"cycle": error.args[1][::-1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check):
        output.print_error(" ->\n".join(check.metadata["cycle"]))
