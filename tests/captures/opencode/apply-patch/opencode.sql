CREATE TABLE `project` (
          `id` text PRIMARY KEY,
          `worktree` text NOT NULL,
          `vcs` text,
          `name` text,
          `icon_url` text,
          `icon_url_override` text,
          `icon_color` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_initialized` integer,
          `sandboxes` text NOT NULL,
          `commands` text
        );
INSERT INTO "project" VALUES('a3e73acaf27cd2958c29e302dc8d5822867542ab','/home/dev/project','git',NULL,NULL,NULL,NULL,1798873416337,1798873731818,NULL,'[]',NULL);
CREATE TABLE `session` (
          `id` text PRIMARY KEY,
          `project_id` text NOT NULL,
          `workspace_id` text,
          `parent_id` text,
          `slug` text NOT NULL,
          `directory` text NOT NULL,
          `path` text,
          `title` text NOT NULL,
          `version` text NOT NULL,
          `share_url` text,
          `summary_additions` integer,
          `summary_deletions` integer,
          `summary_files` integer,
          `summary_diffs` text,
          `metadata` text,
          `cost` real DEFAULT 0 NOT NULL,
          `tokens_input` integer DEFAULT 0 NOT NULL,
          `tokens_output` integer DEFAULT 0 NOT NULL,
          `tokens_reasoning` integer DEFAULT 0 NOT NULL,
          `tokens_cache_read` integer DEFAULT 0 NOT NULL,
          `tokens_cache_write` integer DEFAULT 0 NOT NULL,
          `revert` text,
          `permission` text,
          `agent` text,
          `model` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_compacting` integer,
          `time_archived` integer,
          CONSTRAINT `fk_session_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
INSERT INTO "session" VALUES('ses_d2ac9fb1cffeHMPsy3kDtsQbWp','a3e73acaf27cd2958c29e302dc8d5822867542ab',NULL,NULL,'proud-island','/home/dev/project','','Scripted session','1.19.5',NULL,0,0,0,NULL,NULL,0.0,300,60,0,0,0,NULL,'[{"permission":"question","pattern":"*","action":"deny"},{"permission":"plan_enter","pattern":"*","action":"deny"},{"permission":"plan_exit","pattern":"*","action":"deny"}]','build','{"id":"gpt-5.5","providerID":"mock","variant":"default"}',1798873416931,1798873418704,NULL,NULL);
CREATE TABLE `message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
INSERT INTO "message" VALUES('msg_2d536051f0018j9WI3u9GPJiwx','ses_d2ac9fb1cffeHMPsy3kDtsQbWp',1798873416991,1798873418663,'{"role":"user","time":{"created":1798873416991},"agent":"build","model":{"providerID":"mock","modelID":"gpt-5.5"},"summary":{"diffs":[{"file":"README.md","patch":"Index: README.md\n===================================================================\n--- README.md\t\n+++ README.md\t\n@@ -1,1 +1,2 @@\n # Demo\n+Now with a limiter.\n","additions":1,"deletions":0,"status":"modified"},{"file":"docs/notes.md","patch":"Index: docs/notes.md\n===================================================================\n--- docs/notes.md\t\n+++ docs/notes.md\t\n@@ -0,0 +1,1 @@\n+# Notes\n","additions":1,"deletions":0,"status":"added"},{"file":"old.txt","patch":"Index: old.txt\n===================================================================\n--- old.txt\t\n+++ old.txt\t\n@@ -1,1 +0,0 @@\n-obsolete\n","additions":0,"deletions":1,"status":"deleted"},{"file":"src/helpers.py","patch":"Index: src/helpers.py\n===================================================================\n--- src/helpers.py\t\n+++ src/helpers.py\t\n@@ -0,0 +1,2 @@\n+def helper():\n+    return 2\n","additions":2,"deletions":0,"status":"added"},{"file":"src/util.py","patch":"Index: src/util.py\n===================================================================\n--- src/util.py\t\n+++ src/util.py\t\n@@ -1,2 +0,0 @@\n-def helper():\n-    return 1\n","additions":0,"deletions":2,"status":"deleted"}]}}');
INSERT INTO "message" VALUES('msg_2d536083c001LSjmv5upURE6ZS','ses_d2ac9fb1cffeHMPsy3kDtsQbWp',1798873417788,1798873418467,'{"parentID":"msg_2d536051f0018j9WI3u9GPJiwx","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/home/dev/project","root":"/home/dev/project"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"gpt-5.5","providerID":"mock","time":{"created":1798873417788,"completed":1798873418466},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2d5360ae6001vFKzNYpzPahNfJ','ses_d2ac9fb1cffeHMPsy3kDtsQbWp',1798873418470,1798873418602,'{"parentID":"msg_2d536051f0018j9WI3u9GPJiwx","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/home/dev/project","root":"/home/dev/project"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"gpt-5.5","providerID":"mock","time":{"created":1798873418470,"completed":1798873418601},"finish":"tool-calls"}');
INSERT INTO "message" VALUES('msg_2d5360b6d001O2COUHHvnHP4oC','ses_d2ac9fb1cffeHMPsy3kDtsQbWp',1798873418605,1798873418698,'{"parentID":"msg_2d536051f0018j9WI3u9GPJiwx","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/home/dev/project","root":"/home/dev/project"},"cost":0,"tokens":{"total":120,"input":100,"output":20,"reasoning":0,"cache":{"write":0,"read":0}},"modelID":"gpt-5.5","providerID":"mock","time":{"created":1798873418605,"completed":1798873418696},"finish":"stop"}');
CREATE TABLE `part` (
          `id` text PRIMARY KEY,
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
        );
INSERT INTO "part" VALUES('prt_2d5360528001xBtK2yIl7u4hwA','msg_2d536051f0018j9WI3u9GPJiwx','ses_d2ac9fb1cffeHMPsy3kDtsQbWp',1798873417006,1798873417008,'{"type":"text","text":"\"Rename util to helpers\""}');
INSERT INTO "part" VALUES('prt_2d5360a7c001dsr853UfiFEihX','msg_2d536083c001LSjmv5upURE6ZS','ses_d2ac9fb1cffeHMPsy3kDtsQbWp',1798873418364,1798873418398,'{"type":"tool","tool":"apply_patch","callID":"call_0002","state":{"status":"completed","input":{"patchText":"*** Begin Patch\n*** Add File: docs/notes.md\n+# Notes\n*** Update File: src/util.py\n*** Move to: src/helpers.py\n@@\n def helper():\n-    return 1\n+    return 2\n*** Delete File: old.txt\n*** Update File: README.md\n@@\n # Demo\n+Now with a limiter.\n*** End Patch\n"},"output":"Success. Updated the following files:\nA docs/notes.md\nM src/helpers.py\nD old.txt\nM README.md","metadata":{"diff":"Index: /home/dev/project/docs/notes.md\n===================================================================\n--- /home/dev/project/docs/notes.md\n+++ /home/dev/project/docs/notes.md\n@@ -0,0 +1,1 @@\n+# Notes\n\nIndex: /home/dev/project/src/util.py\n===================================================================\n--- /home/dev/project/src/util.py\n+++ /home/dev/project/src/util.py\n@@ -1,2 +1,2 @@\n def helper():\n-    return 1\n+    return 2\n\nIndex: /home/dev/project/old.txt\n===================================================================\n--- /home/dev/project/old.txt\n+++ /home/dev/project/old.txt\n@@ -1,1 +0,0 @@\n-obsolete\n\nIndex: /home/dev/project/README.md\n===================================================================\n--- /home/dev/project/README.md\n+++ /home/dev/project/README.md\n@@ -1,1 +1,2 @@\n # Demo\n+Now with a limiter.\n\n","files":[{"filePath":"/home/dev/project/docs/notes.md","relativePath":"docs/notes.md","type":"add","patch":"Index: /home/dev/project/docs/notes.md\n===================================================================\n--- /home/dev/project/docs/notes.md\n+++ /home/dev/project/docs/notes.md\n@@ -0,0 +1,1 @@\n+# Notes\n","additions":1,"deletions":0},{"filePath":"/home/dev/project/src/util.py","relativePath":"src/helpers.py","type":"move","patch":"Index: /home/dev/project/src/util.py\n===================================================================\n--- /home/dev/project/src/util.py\n+++ /home/dev/project/src/util.py\n@@ -1,2 +1,2 @@\n def helper():\n-    return 1\n+    return 2\n","additions":1,"deletions":1,"movePath":"/home/dev/project/src/helpers.py"},{"filePath":"/home/dev/project/old.txt","relativePath":"old.txt","type":"delete","patch":"Index: /home/dev/project/old.txt\n===================================================================\n--- /home/dev/project/old.txt\n+++ /home/dev/project/old.txt\n@@ -1,1 +0,0 @@\n-obsolete\n","additions":0,"deletions":2},{"filePath":"/home/dev/project/README.md","relativePath":"README.md","type":"update","patch":"Index: /home/dev/project/README.md\n===================================================================\n--- /home/dev/project/README.md\n+++ /home/dev/project/README.md\n@@ -1,1 +1,2 @@\n # Demo\n+Now with a limiter.\n","additions":1,"deletions":0}],"diagnostics":{},"truncated":false},"title":"Success. Updated the following files:\nA docs/notes.md\nM src/helpers.py\nD old.txt\nM README.md","time":{"start":1798873418379,"end":1798873418397}}}');
INSERT INTO "part" VALUES('prt_2d5360adc001Bm7rJMgOwb2i2t','msg_2d536083c001LSjmv5upURE6ZS','ses_d2ac9fb1cffeHMPsy3kDtsQbWp',1798873418460,1798873418463,'{"type":"patch","hash":"8e472a05d1a2b4d22c1eb5d724ce47488369d202","files":["/home/dev/project/README.md","/home/dev/project/docs/notes.md","/home/dev/project/old.txt","/home/dev/project/src/helpers.py"]}');
INSERT INTO "part" VALUES('prt_2d5360b17001j2qyhVuycmHI9L','msg_2d5360ae6001vFKzNYpzPahNfJ','ses_d2ac9fb1cffeHMPsy3kDtsQbWp',1798873418519,1798873418547,'{"type":"tool","tool":"apply_patch","callID":"call_0004","state":{"status":"error","input":{"patchText":"*** Begin Patch\n*** Update File: src/app.py\n@@\n-this line is not in the file\n+replacement\n*** End Patch\n"},"error":"apply_patch verification failed: Error: Failed to find expected lines in /home/dev/project/src/app.py:\nthis line is not in the file","time":{"start":1798873418531,"end":1798873418545}}}');
INSERT INTO "part" VALUES('prt_2d5360b94001Vy7oJGKSagUun6','msg_2d5360b6d001O2COUHHvnHP4oC','ses_d2ac9fb1cffeHMPsy3kDtsQbWp',1798873418644,1798873418648,'{"type":"text","text":"Renamed.","time":{"start":1798873418644,"end":1798873418647}}');
