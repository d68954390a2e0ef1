"""The register of planted faults, and a way to run checks on them."""

from conformance.checks.catalogue import all_checks
from conformance.harness.backend import Backend
from conformance.harness.verdict import judge

PLANTED = {}


def caught_by(sentences, draws=2**18):
    """The checks that must fail on this backend, each with words that its sentence must hold."""

    def register(adapter):
        PLANTED[adapter.__name__] = adapter, sentences, draws
        return adapter

    return register


class InProcess(Backend):
    """A new adapter stands for a new process."""

    def run_in_fresh_process(self, request):
        return request.on(type(self.adapter)())


def verdicts(adapter, draws, wanted):
    backend = InProcess(adapter(), draws)
    return [judge(check, backend) for check in all_checks() if wanted(check)]
