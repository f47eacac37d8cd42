-- Format 2: news stays new until it has been shown, and repeats to a broker are counted.

-- The next record to show. It trails `settled`, from which records are now only dated and judged.
ALTER TABLE cursors ADD COLUMN shown INTEGER NOT NULL DEFAULT 0;
UPDATE cursors SET shown = settled;

ALTER TABLE alerts ADD COLUMN shown INTEGER NOT NULL DEFAULT 0;
UPDATE alerts SET shown = 1;
CREATE INDEX unshown_alerts ON alerts (shown) WHERE shown = 0;

-- How often a broker has taken the alert but said that nobody subscribes, and when it last did.
ALTER TABLE alerts ADD COLUMN unheard INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN unheard_utc REAL NOT NULL DEFAULT 0;
