"""One model of a transit or eclipse: its fit, its times and its swing."""
