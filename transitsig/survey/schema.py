"""The columns that surveys add to those of a single search."""

from transitsig.core.columns import columns_of
from transitsig.survey.completeness import Cell
from transitsig.survey.cross_checks import CANDIDATE_COLUMNS
from transitsig.survey.crossmatch import KNOWN_COLUMNS, Recovery
from transitsig.survey.efficiency_fit import Fit
from transitsig.survey.occurrence import Rate
from transitsig.survey.star_job import TARGET_COLUMNS
from transitsig.survey.summary import Summary
from transitsig.survey.trial_job import Trial

SURVEY_TABLES = {
    "catalog_candidates": CANDIDATE_COLUMNS,
    "catalog_targets": TARGET_COLUMNS,
    "survey": columns_of(Summary),
    "injections": columns_of(Trial),
    "completeness": columns_of(Cell),
    "efficiency": columns_of(Fit),
    "known_columns": KNOWN_COLUMNS,
    "known_signals": columns_of(Recovery),
    "occurrence": columns_of(Rate),
}
