from askwise.table.layout import Layout as Layout
