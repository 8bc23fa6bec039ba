; The installer, for Inno Setup 6.3 or later. build.py supplies Version and the name of the output.

[Setup]
AppId=RegSel
AppName=RegSel
AppVersion={#Version}
VersionInfoVersion={#Version}
DefaultDirName={autopf}\RegSel
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
UninstallDisplayIcon={app}\regsel-desktop.exe
SolidCompression=yes
WizardStyle=modern

[InstallDelete]
; An earlier version's libraries must not mix with these.
Type: filesandordirs; Name: "{app}\_internal"; Check: IsUpgrade

[Files]
Source: "..\..\dist\RegSel\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\RegSel"; Filename: "{app}\regsel-desktop.exe"

[Registry]
Root: HKA; Subkey: "Software\Classes\.regsel"; ValueType: string; ValueData: "RegSel.Project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\RegSel.Project"; ValueType: string; ValueData: "RegSel project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\RegSel.Project\DefaultIcon"; ValueType: string; ValueData: "{app}\regsel-desktop.exe,0"
Root: HKA; Subkey: "Software\Classes\RegSel.Project\shell\open\command"; ValueType: string; ValueData: """{app}\regsel-desktop.exe"" ""%1"""

[Run]
Filename: "{app}\regsel-desktop.exe"; Description: "Start RegSel"; Flags: nowait postinstall skipifsilent

[Code]
function IsUpgrade: Boolean;
begin
  Result := FileExists(ExpandConstant('{app}\regsel-desktop.exe'));
end;
