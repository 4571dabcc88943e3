# scripts/site.py copies the pages that are listed here, writes the reference, and has Quarto render them.
project:
  type: website
from: markdown+gfm_auto_identifiers+lists_without_preceding_blankline-implicit_figures-citations-subscript-superscript-fancy_lists
lightbox: true
format:
  html:
    theme: [default, site.scss]
    toc: true
    toc-depth: 2
    highlight-style: github
    # Browsers typeset MathML themselves, so the site needs no network.
    html-math-method: mathml
    code-overflow: wrap
    include-after-body: site-script.html
    grid: {sidebar-width: 270px, body-width: 1000px, margin-width: 170px}
website:
  title: visionclt
  search: true
  page-navigation: true
  page-footer:
    center: >-
      The papers: [Concept Circuits](https://arxiv.org/abs/2609.09055) and
      [S³martCirc](https://arxiv.org/abs/2609.00755)
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - text: Tour
        href: index.ipynb
      - section: Book
        contents:
          - book/index.md
          - book/01_neurons.ipynb
          - book/02_transcoder.ipynb
          - book/03_training.ipynb
          - book/04_replacement.ipynb
          - book/05_concepts.ipynb
          - book/06_global_weights.ipynb
          - book/07_class_circuits.ipynb
          - book/08_instance_circuits.ipynb
          - book/09_shortcuts.ipynb
          - book/10_comparing_models.ipynb
          - book/11_masks.ipynb
          - book/12_roles.ipynb
      - section: Results
        contents:
          - guide/results.md
          - guide/results-smartcirc.md
          - paper/scorecard.ipynb
          - section: Concept circuits
            contents:
              - paper/train.ipynb
              - paper/fig03_sweep.ipynb
              - paper/bundled_circuits.ipynb
              - paper/class_circuit.ipynb
              - paper/table1_global_ablation.ipynb
              - paper/fig04_instance_circuit.ipynb
              - paper/fig05_faithfulness.ipynb
              - paper/fig06_spurious.ipynb
              - paper/table2_waterbirds.ipynb
              - paper/fig07_model_comparison.ipynb
              - paper/fig08_galleries.ipynb
          - section: S³martCirc
            contents:
              - paper/s3_table1.ipynb
              - paper/s3_fig3_recovery.ipynb
              - paper/s3_fig4_roles.ipynb
              - paper/s3_fig5_sensitivity.ipynb
              - paper/s3_fig6_ablation.ipynb
              - paper/s3_length.ipynb
          - section: Beyond the papers
            contents:
              - paper/typographic_attack.ipynb
              - paper/planted_shortcut.ipynb
              - paper/shortcut_benchmark.ipynb
              - paper/s3_vit.ipynb
              - paper/s3_prompt_files.ipynb
      - section: Guide
        contents:
          - guide/how-it-works.md
          - guide/explaining.md
          - guide/pages.md
          - guide/python.md
          - guide/auditing.ipynb
          - guide/concepts.md
          - guide/inputs.md
          - guide/commands.md
          - guide/reproducing.md
          - guide/performance.md
          - guide/departures.md
          - guide/departures-smartcirc.md
          - guide/limits.md
          - guide/contributing.md
      - reference.md
