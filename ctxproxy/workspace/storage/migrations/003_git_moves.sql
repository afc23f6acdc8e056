ALTER TABLE journals ADD git TEXT;
