-- Format 6: a part says whether its event was faint, and so is not in `events`.

ALTER TABLE parts ADD COLUMN faint INTEGER NOT NULL DEFAULT 0;

CREATE INDEX faint_parts ON parts (log, latest_utc, earliest_utc, end_ms, finding, faint) WHERE faint;
