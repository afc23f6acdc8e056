ALTER TABLE spans ADD git_before TEXT;
ALTER TABLE spans ADD git_after TEXT;
ALTER TABLE workspaces ADD git TEXT;
