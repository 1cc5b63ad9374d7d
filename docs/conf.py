"""Sphinx's settings. Build the site with: sphinx-build -W docs site"""

project = "graph_reg"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
default_role = "code"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
html_theme = "furo"
html_title = "graph_reg"
html_show_copyright = False
