-- A store as format 1 wrote it. Users have such files: never change this one.
PRAGMA application_id = 1094997623;
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
BEGIN TRANSACTION;
CREATE TABLE changes (revision INTEGER PRIMARY KEY AUTOINCREMENT, visit INTEGER NOT NULL UNIQUE);
INSERT INTO "changes" VALUES(3,1);
INSERT INTO "changes" VALUES(6,2);
CREATE TABLE findings (
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    name TEXT NOT NULL,  -- 'impression', 'measurements' or a scale's key
    value TEXT NOT NULL,
    PRIMARY KEY (visit, name)
);
INSERT INTO "findings" VALUES(1,'impression','"Atrophie hippocampique.\n\u5de6\u5074 worse"');
INSERT INTO "findings" VALUES(1,'mta_left','3');
INSERT INTO "findings" VALUES(1,'fazekas','0');
INSERT INTO "findings" VALUES(1,'measurements','[{"tool": "ruler", "plane": "axial", "points": [[0, 0, 0], [3, 4, 0.0]], "aligned": false, "unit": "mm"}]');
CREATE TABLE key_images (
    id INTEGER PRIMARY KEY,
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    value TEXT NOT NULL,
    png BLOB NOT NULL
);
INSERT INTO "key_images" VALUES(1,1,'{"caption": "Left", "plane": "coronal", "point": [1.5, 2, 3], "aligned": true}',X'89504E472D6F662D7468652D6C6566742D73696465');
CREATE TABLE results (
    visit INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    value TEXT NOT NULL
);
INSERT INTO "results" VALUES(2,'{"status": "scored", "label": "CN", "probability": 0.25, "model": "A model", "percentile": 40, "volumes": {"hippocampus_left": 3.1}, "inconclusive": false, "reason": null, "warnings": [], "measured": true}');
CREATE TABLE visits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    patient_key TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'unread' CHECK (state IN ('unread', 'draft', 'done')),
    date TEXT,
    probability REAL,
    percentile INTEGER,
    analysed INTEGER NOT NULL DEFAULT 0,
    words TEXT NOT NULL,  -- what the filter searches
    origin TEXT NOT NULL,  -- the patient's key before the user joined any
    header TEXT NOT NULL,
    content TEXT,  -- NULL until the scan is first opened
    stamp TEXT NOT NULL,
    source BLOB NOT NULL,
    patient TEXT NOT NULL,  -- JSON, as are the next two and every `value`
    study TEXT NOT NULL,
    typed TEXT NOT NULL DEFAULT '{}'
);
INSERT INTO "visits" VALUES(1,'a5077335256998ae608cc125','done','2020-03-14',NULL,NULL,0,'example ada h-204981 1939-01-02 2020-03-14 t1_mprage_sag','a5077335256998ae608cc125','2392831d5a5ca94ccc8d300e','51f1f63f7246f28ed1099bee','',X'2F73747564792F64697363','{"name": "Example Ada", "id": "H-204981", "age": 81.0, "sex": "", "birth_date": "1939-01-02"}','{"date": "2020-03-14", "uid": "2.25.1", "accession": "", "series_uid": "2.25.2", "series_number": 4, "series_description": "t1_mprage_sag", "contrast": false, "protocol": {"maker": "", "model": "", "serial": "", "tesla": null, "repetition_ms": null, "echo_ms": null, "inversion_ms": null, "flip_degrees": null}}','{}');
INSERT INTO "visits" VALUES(2,'b594bbe9ab32c2bcedb288b8','unread',NULL,0.25,40,1,'study/head.nii.gz','b594bbe9ab32c2bcedb288b8','b0c34d33e609c71dc8c3c9fa','50e1a544bf6171d5d6603b74','',X'2F73747564792F686561642E6E69692E677A','{"name": "", "id": "", "age": null, "sex": "", "birth_date": null}','{"date": null, "uid": "", "accession": "", "series_uid": "", "series_number": null, "series_description": "", "contrast": false, "protocol": {"maker": "", "model": "", "serial": "", "tesla": null, "repetition_ms": null, "echo_ms": null, "inversion_ms": null, "flip_degrees": null}}','{"age": null, "sex": "M"}');
CREATE UNIQUE INDEX by_content ON visits (header, content);
CREATE INDEX by_source ON visits (source, header);
CREATE INDEX by_patient ON visits (patient_key);
CREATE INDEX by_origin ON visits (origin);
CREATE INDEX by_visit ON key_images (visit);
CREATE TRIGGER added AFTER INSERT ON visits BEGIN REPLACE INTO changes VALUES (NULL, new.id); END;
CREATE TRIGGER altered AFTER UPDATE ON visits BEGIN REPLACE INTO changes VALUES (NULL, new.id); END;
CREATE TRIGGER removed AFTER DELETE ON visits BEGIN REPLACE INTO changes VALUES (NULL, old.id); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('changes',6);
INSERT INTO "sqlite_sequence" VALUES('visits',2);
COMMIT;
