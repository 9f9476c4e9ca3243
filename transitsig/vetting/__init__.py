"""From a peak to a decision: the fit, the tests of a candidate, and single transits."""

from transitsig.vetting.assessment import assess
from transitsig.vetting.rows import Assessment, SingleTransit, Transit, Verdict

__all__ = ["Assessment", "SingleTransit", "Transit", "Verdict", "assess"]
