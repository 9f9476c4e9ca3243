# Choose parts by name: make bench PARTS="rows threads". See docs/speed.md and docs/recovery.md.
.PHONY: bench bench-calibration bench-catalogued bench-features bench-fit bench-follow-up bench-recovery bench-singles bench-survey bench-survey-results bench-targeted bench-timing bench-vetting

bench: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/speed.py $(PARTS)

bench-features: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/features.py $(PARTS)

bench-fit: $(VENV)/.installed-bench
	for part in $(or $(PARTS),injections catalogue); do $(PYTHON) benchmarks/fit_accuracy.py $$part || exit; done

bench-follow-up: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/follow_up.py $(PARTS)

bench-vetting: $(VENV)/.installed-bench
	for part in $(or $(PARTS),binaries planets time injected real); do $(PYTHON) benchmarks/vetting.py $$part || exit; done

bench-singles: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/single_transits.py

bench-calibration: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/calibration.py

bench-timing: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/timing_variations.py

bench-targeted: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/targeted.py

bench-catalogued: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/catalogued.py

bench-recovery: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/recovery.py

bench-survey: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/survey.py $(PARTS)

bench-survey-results: $(VENV)/.installed-bench $(VENV)/.installed-test
	for part in $(or $(PARTS),sensitivity occurrence known page); do $(PYTHON) benchmarks/$$part.py || exit; done
