"""From a Bayes factor to a p-value, for any search. Nothing here knows of transits.

Equation numbers are those of Robnik & Seljak, "Statistical significance testing for mixed priors".
Logarithms are natural. Import the module that you need: this file loads nothing.
"""
