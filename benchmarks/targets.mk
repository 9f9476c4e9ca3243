# Choose parts by name: make bench PARTS="rows threads". See docs/speed.md and docs/recovery.md.
.PHONY: bench bench-features bench-recovery bench-survey

bench: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/speed.py $(PARTS)

bench-features: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/features.py $(PARTS)

bench-recovery: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/recovery.py

bench-survey: $(VENV)/.installed-bench
	$(PYTHON) benchmarks/survey.py $(PARTS)
