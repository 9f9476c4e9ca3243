# `make reproduce` checks every claim, and `make reproduce-NAME` those of one script.
REPRODUCED := output/reproductions
GENERAL_CHECKS := linear periodogram counting bump_hunt
TRANSIT_CHECKS := figure3 figure4 figure5 figure6 figure7 snr_loss
TRANSIT_CONFIG := configs/reproductions/transits.toml
CLAIMS := $(patsubst %,$(REPRODUCED)/%.json,$(TRANSIT_CHECKS) $(GENERAL_CHECKS))
REPRODUCE := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(PYTHON) -m

.PHONY: reproduce reproduce-docs $(addprefix reproduce-,$(GENERAL_CHECKS) $(TRANSIT_CHECKS))

reproduce: $(addprefix reproduce-,$(GENERAL_CHECKS) $(TRANSIT_CHECKS))
	@$(REPRODUCE) reproductions.table $(CLAIMS)

reproduce-docs: reproduce
	$(REPRODUCE) reproductions.table $(CLAIMS) docs/reproduction.md

$(addprefix reproduce-,$(GENERAL_CHECKS)): reproduce-%: install
	$(REPRODUCE) reproductions.$* configs/reproductions/$*.toml $(REPRODUCED)/$*.json

$(addprefix reproduce-,$(TRANSIT_CHECKS)): reproduce-%: install
	$(REPRODUCE) reproductions.$* $(TRANSIT_CONFIG) $(REPRODUCED)/$*.json

reproduce-figure4 reproduce-figure6 reproduce-figure7: $(REPRODUCED)/nulls.json
reproduce-figure7: $(REPRODUCED)/injections.json

# The two long simulations run again only when their config or the code has changed.
$(REPRODUCED)/nulls.json $(REPRODUCED)/injections.json: $(REPRODUCED)/%.json: reproductions/%.py \
		reproductions/synthetic.py $(TRANSIT_CONFIG) $(wildcard transitsig/*.py transitsig/*/*.py) | install
	$(REPRODUCE) reproductions.$* $(TRANSIT_CONFIG) $@
