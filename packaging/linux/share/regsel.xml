<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-regsel">
    <comment>RegSel project</comment>
    <icon name="regsel"/>
    <glob pattern="*.regsel"/>
  </mime-type>
</mime-info>
