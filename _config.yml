title: Why odds ratios shrink
author: the hetbias developers
copyright: "2027"
only_build_toc_files: true
bibtex_bibfiles: [book/references.bib]

# `hetbias build` runs the notebooks through papermill, and Jupyter Book sees only the results.
execute:
  execute_notebooks: "off"
  stderr_output: remove

hetbias:
  # Pages that are not simply the notebook of the same name.
  pages:
    index: {notebook: findings}
    notebooks/paper2-table1: {notebook: paper2, parameters: {table: 1}}
    notebooks/paper2-table2: {notebook: paper2-table2, parameters: {table: 2}}
    notebooks/paper2-table3: {notebook: paper2-table3, parameters: {table: 3}}
  # These reuse the other chapters' simulations.
  run_later: [notebooks/report, index]
  # Sphinx's settings for `hetbias run`, where they differ from those below.
  report:
    html_theme: basic
    html_theme_options: {nosidebar: true}
    html_use_index: false
    pygments_style: a11y-high-contrast-light

# A GitHub URL here, or given to --repository, adds Binder and Colab links.
repository:
  url: ""
  branch: main

latex:
  use_jupyterbook_latex: false

html:
  extra_footer: Text CC BY 4.0, code BSD-3-Clause.

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath, smartquotes]

sphinx:
  recursive_update: true
  config:
    # Jupyter Book's own list, less Thebe and comments, which load scripts from other hosts.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - hetbias.publishing.sphinx_extension
    language: en
    autodoc_typehints: none
    autodoc_member_order: bysource
    default_role: literal
    napoleon_use_param: false
    napoleon_attr_annotations: false
    napoleon_custom_sections: [[Attributes, params_style]]
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    math_numfig: true
    mathjax_path: mathjax/tex-chtml.js
    mathjax3_config: {options: {enableMenu: false}}  # the menu fetches from a CDN
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_render_markdown_format: myst
    nb_render_image_options: {alt: Output}
    # A report runs no script of a notebook's, so these outputs give way to their plain forms.
    nb_mime_priority_overrides:
      - [html, application/javascript, null]
      - [html, application/vnd.jupyter.widget-view+json, null]
    numfig_format: {figure: "Figure %s", table: "Table %s"}
    html_extra_path: [assets]
    html_static_path: [book/_static]
    html_css_files: [results.css, book.css]
    html_js_files: [reading.js]
    html_favicon: book/_static/icon.svg
    copybutton_prompt_text: ">>> "
    html_copy_source: false
    html_theme_options:
      use_download_button: false
      back_to_top_button: false
      collapse_navbar: true  # it looks the same, but no page copies every other's headings
      use_fullscreen_button: false
      launch_buttons: {}
      navbar_persistent: []
      secondary_sidebar_items: [page-toc]
      toc_title: On this page
      footer_content_items: [extra-footer.html]
    html_context: {default_mode: auto}
