"""Fits a published likelihood with RooFit, and prints each phase with its error as JSON."""

import json
import sys

import ROOT

ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.WARNING)
workspace = ROOT.RooWorkspace("workspace")
ROOT.RooJSONFactoryWSTool(workspace).importJSON(sys.argv[1])
config = workspace.obj("ModelConfig")
phases = config.GetParametersOfInterest()
# The file holds the best fit, which must not be what passes the test.
for index, phase in enumerate(phases):
    phase.setVal(phase.getVal() + (-1) ** index * 1.5 * phase.getError())
fit = config.GetPdf().fitTo(
    workspace.data("observed"), SumW2Error=False, Offset=True, Save=True, PrintLevel=-1
)
found = {phase.GetName(): [phase.getVal(), phase.getError()] for phase in phases}
print(json.dumps({"status": fit.status(), "phases": found}))
