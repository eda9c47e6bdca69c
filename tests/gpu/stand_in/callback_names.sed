# Turns CUPTI's lists of callback ids into the rows of a table of names.
s/^ *\(CUPTI_\(DRIVER\|RUNTIME\)_TRACE_CBID_\(_*cu[A-Za-z0-9_]*\)\) *=.*/{CUPTI_CB_DOMAIN_\2_API, \1, "\3"},/p
