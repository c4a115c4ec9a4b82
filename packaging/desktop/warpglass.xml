<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-warpglass-recording">
    <comment>Warpglass recording</comment>
    <icon name="warpglass"/>
    <glob pattern="*.wgp"/>
    <magic priority="60">
      <match type="string" offset="0" value="\x89WGP\r\n\x1a\n"/>
    </magic>
  </mime-type>
</mime-info>
